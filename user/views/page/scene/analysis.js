/** Costs by function, caller, callee and line. A stack counts once in each, however it recurses. */
import { Cost } from "views/page/scene/selection.js";

/** @import { Entry, Selection } from "views/page/scene/selection.js" */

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
    const { frameFunctions, homes } = model;
    const { items } = model.stacks;
    // This visits every frame of every stack, so it sums in arrays rather than in objects.
    const [values, bases] = [new Float64Array(homes.length), new Float64Array(homes.length)];
    const lastEntries = new Int32Array(homes.length).fill(-1);
    const owns = homes.map(() => new Cost());
    entries.forEach((entry, index) => {
        const { start, end, value, base } = entry;
        for (let at = start; at < end; at++) {
            const id = frameFunctions[items[at]];
            if (lastEntries[id] === index) continue;
            lastEntries[id] = index;
            values[id] += value;
            bases[id] += base;
        }
        if (end > start) owns[frameFunctions[items[end - 1]]].add(entry);
    });
    return owns
        .map((own, id) => ({ id, own, total: new Cost(values[id], bases[id]) }))
        .filter(({ id }) => lastEntries[id] >= 0);
}

/**
 * Visits each place where a function is in a stack.
 * @param {Selection} selection
 * @param {number} id
 * @param {(entry: Entry, at: number) => void} visit
 */
function forEachCall({ model, entries }, id, visit) {
    const { frameFunctions } = model;
    const { items } = model.stacks;
    for (const entry of entries) {
        const { start, end } = entry;
        for (let at = start; at < end; at++) if (frameFunctions[items[at]] === id) visit(entry, at);
    }
}

/**
 * @param {Selection} selection
 * @param {number} id a function
 */
export function inspectFunction(selection, id) {
    const { model } = selection;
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
        /** @type {Map<string, Tally>} */
        tiers: new Map(),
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
        const { tier } = model.frames[model.stacks.items[at]];
        if (tier) tallyOf(result.tiers, tier).count(entry);
        if (result.itself.lastEntry === entry) result.recursive.count(entry);
        result.itself.count(entry);
        if (at > entry.start && model.functionAt(at - 1) !== id) {
            tallyOf(result.callers, model.functionAt(at - 1)).count(entry);
        }
        if (at === entry.end - 1) {
            result.itself.own.add(entry);
            line.own.add(entry);
        } else if (model.functionAt(at + 1) !== id) {
            tallyOf(result.callees, model.functionAt(at + 1)).count(entry);
        }
    });
    return { ...result, frames: [...lines.keys()].map((frame) => model.frames[frame]) };
}
