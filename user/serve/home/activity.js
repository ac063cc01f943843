/** What follows from the server's account of a stretch of history, and from the user's choices. */
import { MINUTE, SECOND } from "serve/home/times.js";
import { clamp } from "views/page/common/format.js";

/** @typedef {import("serve/home/api.js").Activity} Activity */
/** @typedef {import("serve/home/api.js").Range} Range */
/** @typedef {import("serve/home/view.js").View} View */

const SHORTEST_SPAN = 3 * MINUTE;
const TYPE_NAMES = new Map([
    ["cpu", "CPU"],
    ["wall", "Wall time"],
    ["off_cpu", "Off-CPU time"],
]);

/** @type {Activity} */
export const NO_ACTIVITY = {
    oldest: 0,
    newest: 0,
    start: 0,
    step: 1,
    damagedFiles: 0,
    sampleType: "",
    coverage: [],
    totals: [],
    processes: [],
    services: [],
};

/** @param {string} sampleType */
export function typeName(sampleType) {
    return TYPE_NAMES.get(sampleType) ?? sampleType;
}

/**
 * A young history fills the chart, instead of a corner of it.
 * @param {Activity} activity
 * @param {View} view
 */
export function shownRange({ oldest, newest }, { span }) {
    if (typeof span !== "number") return span;
    return { from: newest - clamp(newest - oldest, SHORTEST_SPAN, span), to: newest };
}

/**
 * @param {Activity} activity
 * @param {Range} range
 * @returns {Range | null}
 */
export function withinHistory({ oldest, newest }, { from, to }) {
    const range = { from: Math.max(from, oldest), to: Math.min(to, newest) };
    return oldest && range.from < range.to ? range : null;
}

/**
 * @param {Activity} activity
 * @param {number} index
 */
export function stepRange(activity, index) {
    const from = activity.start + index * activity.step;
    return withinHistory(activity, { from, to: from + activity.step });
}

/**
 * The chart goes by service where there are services, unless a process has been chosen.
 * @param {Activity} activity
 * @param {View} view
 */
export function grouping({ services, processes }, { only }) {
    /** @type {"process" | "service"} */
    const key = only?.key ?? (services.length ? "service" : "process");
    return { key, series: key === "service" && services.length ? services : processes };
}

/**
 * The other sample types of a step.
 * @param {Activity} activity
 * @param {number} index
 */
export function otherTypesAt({ coverage, sampleType }, index) {
    return coverage
        .filter((each) => each.sampleType !== sampleType && each.milliseconds[index] > 0)
        .map((each) => each.sampleType);
}

/**
 * How much of a range the chart's sample type does not cover, as far as the chart reaches.
 * @param {Activity} activity
 * @param {Range} range
 */
export function missingTime(activity, { from, to }) {
    const own = activity.coverage.find(({ sampleType }) => sampleType === activity.sampleType);
    let missing = 0;
    for (const index of activity.totals.keys()) {
        const step = stepRange(activity, index);
        if (!step) continue;
        const covered = (own?.milliseconds[index] ?? 0) / (step.to - step.from);
        const overlap = Math.min(to, step.to) - Math.max(from, step.from);
        missing += Math.max(0, overlap) * Math.max(0, 1 - covered);
    }
    return Math.round(missing / SECOND) * SECOND;
}
