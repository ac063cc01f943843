/** Which functions, groups and stacks a search matches. */
import { Cost } from "views/page/scene/selection.js";

export class Matches {
    /**
     * The text matches as it is and as a regular expression, so that a pasted `(*T).f` is found.
     * Case matters only when it has a capital.
     * @param {import("views/page/scene/cut.js").Cut} cut
     * @param {string} text
     * @param {number[]} groups by label set, as the flame graph is split
     */
    constructor(cut, text, groups) {
        const { model } = cut;
        const anyCase = text === text.toLowerCase();
        const pattern = compile(text, anyCase ? "i" : "");
        const test = (/** @type {string} */ name) =>
            (anyCase ? name.toLowerCase() : name).includes(text) || !!pattern?.test(name);
        this.model = model;
        this.groups = groups;
        this.functions = model.homes.map(
            ({ name }, id) => test(name) || (!!model.qualifiers[id] && model.title(id) === text),
        );
        // Every group's name starts with the same key, which alone would match them all.
        for (const label of model.labels) {
            const id = model.frames[label.frame].function;
            const isKeyed = text.startsWith(`${label.key}: `) && this.functions[id];
            this.functions[id] = isKeyed || test(label.text);
        }
        this.hasGroups = groups.some((frame) => this.hasFrame(frame));
        this.stacks = cut.stacksWith(this.functions);
    }

    /** @param {number} frame or -1 */
    hasFrame(frame) {
        return frame >= 0 && this.functions[this.model.frameFunctions[frame]];
    }

    /**
     * @param {number} stack
     * @param {number} group
     */
    hasStack(stack, group) {
        return !!this.stacks[stack] || this.hasFrame(group);
    }

    /** @param {import("views/page/scene/selection.js").Entry[]} entries */
    cost(entries) {
        const cost = new Cost();
        for (const entry of entries) if (this.hasStack(entry.stack, entry.group)) cost.add(entry);
        return cost;
    }
}

/**
 * @param {string} text
 * @param {string} flags
 */
function compile(text, flags) {
    try {
        return new RegExp(text, flags);
    } catch {
        return null;
    }
}
