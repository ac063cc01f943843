/** What the profile is, in the header and in the About dialog. */
import { element, fill, find } from "views/page/dom.js";
import { formatDate, formatDuration, formatShare, formatValue } from "views/page/format.js";

/** @import { Model, Recording } from "views/page/model.js" */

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
        ...comments,
    ];
    const items = lines.filter(Boolean).map((line) => element("li", "", line));
    return [element("h2", "", heading), element("ul", "", ...items)];
}

/**
 * @param {Model} model
 * @param {string} title
 */
export function showHeader({ recordings }, title) {
    const [profile, base] = recordings;
    document.title = title;
    find("title").textContent = title;
    const against = base ? `compared with ${describeTime(base) || "a base"}` : "";
    find("when").textContent = [describeTime(profile), against].filter(Boolean).join(", ");
    fill(
        find("about"),
        ...about(profile, "This profile"),
        ...(base ? about(base, "Its base") : []),
    );
}

/** @param {import("views/page/scene.js").Scene} scene */
export function showTotals({ model, selection, matches }) {
    const { total, entries, unfiltered } = selection;
    const text = model.isDiff ? selection.describe(total) : selection.format(total.value);
    find("total").textContent = text;
    const isPart = !model.isDiff && Math.abs(total.value / unfiltered - 1) > 1e-9;
    const share = `${formatShare(total.value, unfiltered)} of ${selection.format(unfiltered)}`;
    find("part").textContent = isPart ? `(${share})` : "";
    find("matched").textContent = matches ? selection.describe(matches.cost(entries)) : "";
}
