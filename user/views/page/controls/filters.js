/** A menu for each label, and a chip for everything that narrows the views. */
import { button, element, find, refill } from "views/page/common/dom.js";
import { formatOffset, formatShare, printable } from "views/page/common/format.js";
import { LABEL_MEANINGS } from "views/page/data/glossary.js";
import { heaviestLabel, PROGRAM_KEYS, tellingKeys } from "views/page/data/labels.js";
import { WAIT_LENGTH } from "views/page/data/model.js";
import { shorterNames } from "views/page/data/names.js";

/** @import { Scene } from "views/page/scene/scene.js" */

/** The labels that give a name to each kind of number. */
const NAMED_BY = new Map([
    ["pid", PROGRAM_KEYS],
    ["tid", ["thread"]],
]);
const MOST_OPTIONS = 1000;

/**
 * @param {string} text
 * @param {() => void} remove
 */
function chip(text, remove) {
    const node = button("chip", remove, element("span", "", printable(text)));
    node.title = "Remove this filter";
    return node;
}

export class Filters {
    /** @param {Scene} scene */
    constructor(scene) {
        this.scene = scene;
        this.keys = tellingKeys(scene.model).filter((key) => key !== WAIT_LENGTH);
    }

    render() {
        const { memo, selection, state } = this.scene;
        memo.get("filters", [selection, state.focus], () => {
            refill(find("filters"), ...this.keys.map((key) => this.menu(key)), ...this.chips());
        });
    }

    /** @param {string} key */
    menu(key) {
        const { model, selection, store } = this.scene;
        const chosen = store.filterOn(key);
        const { values: weights, total } = selection.weightsByLabel(key);
        const values = [...weights]
            .sort((left, right) => right[1].weight - left[1].weight)
            .filter(([label], rank) => rank < MOST_OPTIONS || label.value === chosen)
            .map(([label, { weight, sets }]) => {
                const owner = heaviestLabel(model, sets, NAMED_BY.get(key) ?? []).label;
                const name = [label.text, owner?.text].filter(Boolean).join(" ");
                return { value: label.value, text: `${name} (${formatShare(weight, total)})` };
            });
        if (chosen !== undefined && !values.some(({ value }) => value === chosen)) {
            values.push({ value: chosen, text: `${printable(chosen)} (none)` });
        }
        const options = values.map(
            ({ value, text }) => new Option(text, "", false, value === chosen),
        );
        const menu = element("select", "", new Option("all"), ...options);
        menu.name = key;
        menu.addEventListener("change", () => {
            store.setFilter(key, values[menu.selectedIndex - 1]?.value);
        });
        const label = element("label", chosen === undefined ? "" : "active", key, menu);
        label.title = LABEL_MEANINGS.get(key) ?? "";
        return label;
    }

    chips() {
        const { model, state, store } = this.scene;
        const chips = state.labels
            .filter(([key]) => !this.keys.includes(key))
            .map(([key, value]) => {
                const label = model.labels[model.labelIds.get(key)?.get(value) ?? -1];
                return chip(`${key}: ${label?.text ?? value}`, () =>
                    store.setFilter(key, undefined),
                );
            });
        if (state.range.length && model.span) {
            const precision = (state.range[1] - state.range[0]) * 1e7;
            const ends = state.range.map((seconds) => formatOffset(seconds * 1e9, precision));
            chips.push(chip(ends.join(" to "), () => store.go({ range: [], window: [] })));
        }
        if (state.focus) {
            const clear = () => store.go({ focus: "", zoom: "" });
            const id = model.findFunction(state.focus);
            const name =
                id === undefined
                    ? state.focus
                    : model.title(id, shorterNames(model.shortNames[id], model.homes[id].kind)[0]);
            chips.push(chip(`focus: ${name}`, clear));
        }
        return chips;
    }
}
