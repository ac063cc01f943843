/** The bar below the chart: what has been chosen, what is missing from it, and its links. */
import { missingTime, shownRange, withinHistory } from "serve/home/activity.js";
import { address, rangeParameters } from "serve/home/api.js";
import { SECOND, formatLength, formatRange } from "serve/home/times.js";
import { element, fill, find, findAs } from "views/page/common/dom.js";
import { printable } from "views/page/common/format.js";

/** @typedef {import("serve/home/api.js").Activity} Activity */
/** @typedef {import("serve/home/api.js").Range} Range */
/** @typedef {import("serve/home/view.js").View} View */

/**
 * @param {Activity} activity
 * @param {Range} range
 * @param {string} prefix
 */
function describe(activity, range, prefix = "") {
    const missing = missingTime(activity, range);
    return [
        element(
            "span",
            "",
            `${prefix}${formatRange(range)} (${formatLength(range.to - range.from)})`,
        ),
        missing >= SECOND &&
            element("span", "missing", `${formatLength(missing)} of it is missing`),
    ];
}

/** @param {View} view */
function hint({ range, wantsBase }) {
    if (wantsBase) return "Now choose the time to compare it with.";
    return range
        ? ""
        : "Or choose a range: drag across the chart, or use Shift and the arrow keys.";
}

/**
 * @param {Activity} activity
 * @param {View} view
 * @param {Range} range
 */
function setLinks({ coverage, sampleType }, { only, base }, range) {
    const parameters = {
        ...rangeParameters(range),
        ...(only && { [only.key]: only.name }),
        ...(coverage.some((each) => each.sampleType !== sampleType) && { sample_type: sampleType }),
    };
    const open = findAs("open", HTMLAnchorElement);
    open.href = address("view", { ...parameters, ...(base && rangeParameters(base, "base_")) });
    open.textContent = base ? "Open diff" : "Open flame graph";
    const start = new Date(range.from).toISOString().replace(/[-:]|\.\d+/g, "");
    findAs("download", HTMLAnchorElement).href = address("debug/pprof/profile", {
        ...parameters,
        name: `${only?.name ?? "profile"}-${start}`,
    });
}

/**
 * With no range chosen, the links are for all that is in sight.
 * @param {Activity} activity
 * @param {View} view
 */
export function showChoice(activity, view) {
    const { only, base } = view;
    const range = view.range ?? withinHistory(activity, shownRange(activity, view));
    if (range) setLinks(activity, view, range);
    fill(
        find("ranges"),
        only && `${printable(only.name)},`,
        ...(range ? describe(activity, range) : [`No history ${activity.oldest ? "here" : "yet"}`]),
        ...(base ? describe(activity, base, "against ") : []),
    );
    find("ranges").classList.toggle("chosen", Boolean(view.range));
    find("hint").textContent = hint(view);
    find("compare").ariaPressed = String(view.wantsBase);
    const visibility = {
        open: range,
        download: range && !base,
        compare: view.range && (!base || view.wantsBase),
        swap: base,
        zoom: view.range && !base,
        clear: view.range,
    };
    for (const [id, isVisible] of Object.entries(visibility)) find(id).hidden = !isVisible;
}
