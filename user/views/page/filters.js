/** A menu for each label, and a chip for everything that narrows the views. */
import { button, element, find, refill } from "views/page/dom.js";
import { formatOffset, formatShare, printable } from "views/page/format.js";
import { WAIT_LENGTH } from "views/page/model.js";
import { shorterNames } from "views/page/names.js";

/** @import { Label, Model } from "views/page/model.js" */
/** @import { Scene } from "views/page/scene.js" */

const FIRST_KEYS = ["process", "pid", "thread", "tid", "state", "wait"];
/** The label that gives a name to each kind of number. */
const NAMED_BY = new Map([
    ["pid", "process"],
    ["tid", "thread"],
]);
const MOST_OPTIONS = 1000;

/**
 * The keys by which samples differ.
 * @param {Model} model
 */
export function tellingKeys(model) {
    const sets = Array.from({ length: model.labelSets.count }, (_, set) => set);
    const keys = new Set([...FIRST_KEYS, ...[...model.labelIds.keys()].sort()]);
    return [...keys].filter((key) => {
        const count = model.labelIds.get(key)?.size ?? 0;
        return count > 1 || (count === 1 && sets.some((set) => !model.findLabel(set, key)));
    });
}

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
        const { model } = scene;
        this.scene = scene;
        this.keys = tellingKeys(model).filter((key) => key !== WAIT_LENGTH);
        /** @type {Map<Label | undefined, string | undefined>} */
        this.names = new Map();
        for (let set = 0; set < model.labelSets.count; set++) {
            for (const [key, nameKey] of NAMED_BY) {
                this.names.set(model.findLabel(set, key), model.findLabel(set, nameKey)?.text);
            }
        }
    }

    render() {
        const { memo, selection, state } = this.scene;
        memo.get("filters", [selection, state.focus], () => {
            refill(find("filters"), ...this.keys.map((key) => this.menu(key)), ...this.chips());
        });
    }

    /** @param {string} key */
    menu(key) {
        const { selection, store } = this.scene;
        const chosen = store.filterOn(key);
        const { weights, total } = selection.weightsByLabel(key);
        const values = [...weights]
            .sort((left, right) => right[1] - left[1])
            .filter(([label], rank) => rank < MOST_OPTIONS || label.value === chosen)
            .map(([label, weight]) => {
                const name = [label.text, this.names.get(label)].filter(Boolean).join(" ");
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
        return element("label", chosen === undefined ? "" : "active", key, menu);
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
            chips.push(chip(`focus: ${shorterNames(state.focus)[0]}`, clear));
        }
        return chips;
    }
}
