/** Costs by function, caller, callee and line. A stack counts once in each, however it recurses. */
import { Cost } from "views/page/selection.js";

/** @import { Entry, Selection } from "views/page/selection.js" */

export class Tally {
    own = new Cost();
    total = new Cost();
    /** @type {Entry | null} */
    lastEntry = null;

    /** @param {Entry} entry */
    count(entry) {
        if (this.lastEntry !== entry) this.total.add(entry);
        this.lastEntry = entry;
    }
}

/**
 * @template Key
 * @param {Map<Key, Tally>} tallies
 * @param {Key} key
 */
function tallyOf(tallies, key) {
    let tally = tallies.get(key);
    if (!tally) tallies.set(key, (tally = new Tally()));
    return tally;
}

/**
 * @param {Selection} selection
 * @returns {{id: number, own: Cost, total: Cost}[]} the functions that appear
 */
export function tallyFunctions({ model, entries }) {
    const functions = model.stackFunctions;
    const tallies = model.names.map(() => new Tally());
    for (const entry of entries) {
        for (let at = entry.start; at < entry.end; at++) tallies[functions[at]].count(entry);
        if (entry.end > entry.start) tallies[functions[entry.end - 1]].own.add(entry);
    }
    return tallies.flatMap(({ own, total, lastEntry }, id) =>
        lastEntry ? [{ id, own, total }] : [],
    );
}

/**
 * Visits each place where a function is in a stack.
 * @param {Selection} selection
 * @param {number} id
 * @param {(entry: Entry, at: number) => void} visit
 */
function forEachCall({ model, entries }, id, visit) {
    const functions = model.stackFunctions;
    for (const entry of entries) {
        const { start, end } = entry;
        for (let at = start; at < end; at++) if (functions[at] === id) visit(entry, at);
    }
}

/**
 * @param {Selection} selection
 * @param {number} id a function
 */
export function inspectFunction(selection, id) {
    const { model } = selection;
    const functions = model.stackFunctions;
    const result = {
        itself: new Tally(),
        /** Stacks in which it appears more than once, directly or not. */
        recursive: new Tally(),
        /** @type {Map<number, Tally>} */
        callers: new Map(),
        /** @type {Map<number, Tally>} */
        callees: new Map(),
        /** @type {Map<string, Map<number, Tally>>} by file, then by line */
        files: new Map(),
    };
    /** @type {Map<number, Tally>} frames of one line share its tally */
    const lines = new Map();
    const lineOf = (/** @type {number} */ frame) => {
        const { file, line } = model.frames[frame];
        if (!result.files.has(file)) result.files.set(file, new Map());
        const tally = tallyOf(result.files.get(file) ?? new Map(), line);
        lines.set(frame, tally);
        return tally;
    };
    forEachCall(selection, id, (entry, at) => {
        const line = lines.get(model.stacks.items[at]) ?? lineOf(model.stacks.items[at]);
        line.count(entry);
        if (result.itself.lastEntry === entry) result.recursive.count(entry);
        result.itself.count(entry);
        if (at > entry.start && functions[at - 1] !== id) {
            tallyOf(result.callers, functions[at - 1]).count(entry);
        }
        if (at === entry.end - 1) {
            result.itself.own.add(entry);
            line.own.add(entry);
        } else if (functions[at + 1] !== id) {
            tallyOf(result.callees, functions[at + 1]).count(entry);
        }
    });
    return { ...result, frames: [...lines.keys()].map((frame) => model.frames[frame]) };
}
