/** What follows from the model and the user's choices. Each part is redone only when it must be. */
import { Activity } from "views/page/scene/activity.js";
import { tallyFunctions } from "views/page/scene/analysis.js";
import { clamp } from "views/page/common/format.js";
import { groupsBy } from "views/page/data/labels.js";
import { Cut } from "views/page/scene/cut.js";
import { Matches } from "views/page/scene/search.js";
import { Selection } from "views/page/scene/selection.js";
import { Tree } from "views/page/scene/tree.js";

const NARROWEST_WINDOW = 1000;
export const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** Keeps a result for as long as its inputs stay the same. */
class Memo {
    constructor() {
        /** @type {Map<string, {inputs: unknown[], result: unknown}>} */
        this.kept = new Map();
    }

    /**
     * @template Result
     * @param {string} name
     * @param {unknown[]} inputs
     * @param {() => Result} compute
     */
    get(name, inputs, compute) {
        let kept = this.kept.get(name);
        if (!kept || kept.inputs.some((input, index) => input !== inputs[index])) {
            this.kept.set(name, (kept = { inputs, result: compute() }));
        }
        return /** @type {Result} */ (kept.result);
    }
}

export class Scene {
    /**
     * @param {import("views/page/data/model.js").Model} model
     * @param {import("views/page/scene/state.js").Store} store
     */
    constructor(model, store) {
        this.model = model;
        this.store = store;
        this.memo = new Memo();
    }

    get state() {
        return this.store.state;
    }

    get cut() {
        const { noKernel, noRuntime, side } = this.state;
        // Each is kept, since making one can add to the model's stacks.
        const make = () => new Cut(this.model, this.state);
        return this.memo.get(`cut ${noKernel} ${noRuntime} ${side}`, [], make);
    }

    /** The function that Focus is on, or -1 if the profile has none of that name. */
    get focus() {
        const { focus } = this.state;
        return focus ? (this.model.findFunction(focus) ?? -1) : undefined;
    }

    /** Which stacks pass the focus, or null without one. */
    get focusedStacks() {
        const { model, focus, cut } = this;
        if (focus === undefined) return null;
        return this.memo.get("focused stacks", [focus, cut], () =>
            cut.stacksWith(model.homes.map((_, id) => id === focus)),
        );
    }

    get groups() {
        const { split } = this.state;
        return this.memo.get("groups", [split], () => groupsBy(this.model, split));
    }

    get selection() {
        const { cut, state, groups, focusedStacks } = this;
        const { type, labels, range, scaled } = state;
        const inputs = [type, String(labels), String(range), scaled, cut, groups, focusedStacks];
        const select = () => new Selection(cut, state, groups, focusedStacks);
        return this.memo.get("selection", inputs, select);
    }

    get tree() {
        const { selection, focus } = this;
        const { inverted } = this.state;
        const build = () => new Tree(selection, inverted, focus);
        return this.memo.get("tree", [selection, inverted, focus], build);
    }

    get zoomed() {
        const { tree, state } = this;
        return this.memo.get("zoomed", [tree, state.zoom], () => tree.follow(state.zoom));
    }

    get matches() {
        const { search } = this.state;
        const { cut, groups } = this;
        const find = () => (search ? new Matches(cut, search, groups) : null);
        return this.memo.get("matches", [search, cut, groups], find);
    }

    get activity() {
        const { labels } = this.state;
        const { model, focusedStacks } = this;
        return this.memo.get(
            "activity",
            [String(labels), focusedStacks],
            () => new Activity(model, labels, focusedStacks),
        );
    }

    /** The nanoseconds that the timeline shows, from and to. */
    get window() {
        const { span } = this.model;
        const [from, to] = this.state.window.map((seconds) => clamp(seconds * 1e9, 0, span));
        return to - from >= NARROWEST_WINDOW ? [from, to] : [0, span];
    }

    get theme() {
        const { theme } = this.state;
        if (theme === "light" || theme === "dark") return theme;
        return PREFERS_DARK.matches ? "dark" : "light";
    }

    /** The rows of the function table, in order. */
    get functions() {
        const { selection, matches } = this;
        const { sort, ascending } = this.state;
        const all = this.memo.get("tallies", [selection], () => tallyFunctions(selection));
        return this.memo.get("functions", [all, matches, sort, ascending], () => {
            const shown = all.filter(({ id }) => !matches || matches.functions[id]);
            const rows = sortRows(shown, this.model.keys, sort);
            return ascending ? rows.reverse() : rows;
        });
    }

    /** The function whose details are shown: until the user picks one, the table's first. */
    get picked() {
        return this.model.findFunction(this.state.pick) ?? this.functions.at(0)?.id;
    }
}

/** @typedef {ReturnType<typeof tallyFunctions>[number]} FunctionRow */

/** @type {Map<string, (row: FunctionRow) => number>} */
const SORT_KEYS = new Map([
    ["total", (row) => Math.abs(row.total.change)],
    ["base", (row) => row.total.base],
    ["now", (row) => row.total.value],
    ["name", () => 0],
]);

/**
 * Greatest first, and in a diff the greatest change either way.
 * @param {FunctionRow[]} rows
 * @param {string[]} names
 * @param {string} sort
 */
function sortRows(rows, names, sort) {
    const key = SORT_KEYS.get(sort) ?? ((row) => Math.abs(row.own.change));
    const firsts = new Float64Array(names.length);
    const seconds = new Float64Array(names.length);
    for (const row of rows) {
        firsts[row.id] = key(row);
        if (sort !== "name") seconds[row.id] = row.total.size;
    }
    return rows.sort(({ id: left }, { id: right }) => {
        if (firsts[left] !== firsts[right]) return firsts[left] > firsts[right] ? -1 : 1;
        if (seconds[left] !== seconds[right]) return seconds[left] > seconds[right] ? -1 : 1;
        return names[left] < names[right] ? -1 : 1;
    });
}
