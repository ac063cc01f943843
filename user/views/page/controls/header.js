/** What the profile is, in the header and in the About dialog. */
import { COLLECTOR_PREFIX } from "views/page/data/collector_log.js";
import { element, fill, find } from "views/page/common/dom.js";
import { formatDate, formatDuration, formatShare, formatValue } from "views/page/common/format.js";

/** @import { Model, Recording } from "views/page/data/model.js" */

/** How the comment starts that `report` adds to a profile when it leaves samples out. */
const FILTERED_PREFIX = "Filtered to ";
const FILTERED_WARNING = "This page has only what was left.";

/** @param {Recording} recording */
function describeTime({ start, duration }) {
    const length = duration ? `for ${formatDuration(duration)}` : "";
    return [start ? formatDate(start) : "", length].filter(Boolean).join(" ");
}

/**
 * @param {Recording} recording
 * @param {string} heading
 */
function about(recording, heading) {
    const { binary, period, periodUnit, comments, types } = recording;
    const lines = [
        binary,
        describeTime(recording),
        types.map(({ name, unit }) => `${name} (${unit})`).join(", "),
        period > 1 ? `One sample every ${formatValue(period, periodUnit)}` : "",
        ...comments.filter((comment) => !comment.includes(COLLECTOR_PREFIX)),
    ];
    const items = lines.filter(Boolean).map((line) => element("li", "", line));
    return [element("h2", "", heading), element("ul", "", ...items)];
}

/** @param {Model} model */
export function showHeader({ recordings }) {
    const [profile, base] = recordings;
    const filters = profile.comments.filter((comment) => comment.startsWith(FILTERED_PREFIX));
    find("filtered").textContent = filters.map((text) => `${text}. `).join("") + FILTERED_WARNING;
    find("filtered").hidden = !filters.length;
    const against = base ? `compared with ${describeTime(base) || "a base"}` : "";
    find("when").textContent = [describeTime(profile), against].filter(Boolean).join(", ");
    find("when").title = find("when").textContent;
    fill(
        find("about"),
        ...about(profile, "This profile"),
        ...(base ? about(base, "Its base") : []),
    );
}

/** @param {import("views/page/scene/scene.js").Scene} scene */
export function showTotals({ model, selection, matches }) {
    const { total, entries, unfiltered, type } = selection;
    document.title = find("title").textContent = find("title").title = type.title;
    const text = model.isDiff ? selection.describe(total) : selection.format(total.value);
    find("total").textContent = text;
    const isPart = !model.isDiff && Math.abs(total.value / unfiltered - 1) > 1e-9;
    const share = `${formatShare(total.value, unfiltered)} of ${selection.format(unfiltered)}`;
    find("part").textContent = isPart ? `(${share})` : "";
    find("matched").textContent = matches ? selection.describe(matches.cost(entries)) : "";
}
