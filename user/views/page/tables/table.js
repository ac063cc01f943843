/** The sortable table of functions. It grows as it is scrolled. */
import { button, element, fill, find, refill, withBar } from "views/page/common/dom.js";
import { baseName, clamp } from "views/page/common/format.js";
import { splitName } from "views/page/data/names.js";
import { swatch } from "views/page/graph/legend.js";

/** @import { FunctionRow, Scene } from "views/page/scene/scene.js" */
/** @import { Cost, Selection } from "views/page/scene/selection.js" */

const ROW_HEIGHT = 20;
const ROWS_AHEAD = 20;
const KEY_STEPS = new Map([
    ["ArrowDown", 1],
    ["ArrowUp", -1],
    ["PageDown", 10],
    ["PageUp", -10],
]);

/**
 * @param {Selection} selection
 * @param {Cost} cost
 * @param {number} widest the change that fills the cell
 */
export function costCell(selection, cost, widest) {
    if (!cost.size) return element("td", "cost");
    const amount = element("span", "amount", selection.amount(cost));
    const share = element("span", "share", selection.share(cost));
    const cell = element("td", "cost", amount, " ", share);
    // A narrow pane has room for only one of the two.
    cell.title = selection.describe(cost);
    return withBar(cell, cost.change / widest);
}

/**
 * In parts, so that the least telling ones give way first.
 * @param {Scene} scene
 * @param {number} id a function
 */
export function functionName({ model }, id) {
    const { kind } = model.homes[id];
    const [scope, core, rest] = splitName(model.shortNames[id], kind);
    const parts = Object.entries({ scope, core, rest, qualifier: model.title(id, "") })
        .filter(([, text]) => text)
        .map(([part, text]) => element("span", part, text));
    return element("span", "function", swatch(`frame-${kind}`), ...parts);
}

export class FunctionTable {
    /** @param {Scene} scene */
    constructor(scene) {
        this.scene = scene;
        this.scroller = find("functions");
        this.body = find("function-rows");
        /** @type {FunctionRow[] | null} */
        this.shown = null;
        /** @type {number | undefined} */
        this.lastPicked = undefined;
        this.widest = { own: 0, total: 0 };
        this.scroller.addEventListener("scroll", () => this.fillView());
        new ResizeObserver(() => this.fillView()).observe(this.scroller);
        this.scroller.addEventListener("keydown", (event) => this.press(event));
    }

    render() {
        const { functions, picked } = this.scene;
        if (functions !== this.shown) {
            this.shown = functions;
            const widest = (/** @type {"own" | "total"} */ column) =>
                functions.reduce((most, row) => Math.max(most, Math.abs(row[column].change)), 0);
            this.widest = { own: widest("own"), total: widest("total") };
            refill(find("function-headings"), ...this.headings());
            fill(this.body);
            this.scroller.scrollTop = 0;
            this.fillView();
        }
        this.body.querySelector(".picked")?.classList.remove("picked");
        const row = this.body.children[functions.findIndex(({ id }) => id === picked)];
        row?.classList.add("picked");
        if (picked !== this.lastPicked) row?.scrollIntoView({ block: "nearest" });
        this.lastPicked = picked;
    }

    headings() {
        const { model, state, store, functions } = this.scene;
        const columns = model.isDiff
            ? { "": "Own ±", total: "Total ±", base: "Base", now: "Now" }
            : { "": "Own", total: "Total" };
        const named = { ...columns, name: `Function (${functions.length})` };
        const headings = Object.entries(named).map(([sort, title]) => {
            const isSorted = sort === state.sort;
            const choose = () => store.go({ sort, ascending: isSorted && !state.ascending });
            const heading = element("th", `by-${sort || "own"}`, button("", choose, title));
            // Names start from A, and numbers from the greatest.
            const rises = state.ascending !== (sort === "name");
            if (isSorted) heading.ariaSort = rises ? "ascending" : "descending";
            return heading;
        });
        return [...headings, element("th", "by-place", "Where")];
    }

    fillView() {
        const { scrollTop, clientHeight } = this.scroller;
        this.grow(Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT));
    }

    /** @param {number} index a row that must exist afterwards */
    grow(index) {
        const rows = this.scene.functions.slice(this.body.children.length, index + ROWS_AHEAD);
        for (const row of rows) this.body.append(this.row(row));
    }

    /** @param {FunctionRow} row */
    row({ id, own, total }) {
        const { model, selection, store } = this.scene;
        const { file, binary } = model.homes[id];
        const sides = model.isDiff ? [total.base, total.value] : [];
        const name = element("td", "name", functionName(this.scene, id));
        name.title = model.title(id);
        const row = element(
            "tr",
            "",
            costCell(selection, own, this.widest.own),
            costCell(selection, total, this.widest.total),
            ...sides.map((value) => element("td", "cost side", selection.format(value))),
            name,
            element("td", "faint by-place", baseName(file) || binary),
        );
        row.addEventListener("click", () => store.go({ pick: model.keys[id] }));
        return row;
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { functions, picked, model, store } = this.scene;
        const step = KEY_STEPS.get(event.key);
        if (!step || !functions.length) return;
        event.preventDefault();
        const current = functions.findIndex(({ id }) => id === picked);
        const next = clamp(current + step, 0, functions.length - 1);
        this.grow(next);
        store.press(event, { pick: model.keys[functions[next].id] });
    }
}
