/** Which functions and stacks a search matches. */
import { Cost } from "views/page/selection.js";

export class Matches {
    /**
     * The text matches as it is and as a regular expression, so that a pasted `(*T).f` is found.
     * Case matters only when it has a capital.
     * @param {import("views/page/model.js").Model} model
     * @param {string} text
     * @param {boolean} noKernel
     */
    constructor(model, text, noKernel) {
        const anyCase = text === text.toLowerCase();
        const pattern = compile(text, anyCase ? "i" : "");
        this.functions = model.names.map(
            (name) => (anyCase ? name.toLowerCase() : name).includes(text) || !!pattern?.test(name),
        );
        const { starts, count } = model.stacks;
        this.stacks = new Uint8Array(count);
        for (let stack = 0; stack < count; stack++) {
            const end = model.endOf(stack, noKernel);
            for (let at = starts[stack]; at < end && !this.stacks[stack]; at++) {
                if (this.functions[model.stackFunctions[at]]) this.stacks[stack] = 1;
            }
        }
    }

    /** @param {import("views/page/selection.js").Entry[]} entries */
    cost(entries) {
        const cost = new Cost();
        for (const entry of entries) if (this.stacks[entry.stack]) cost.add(entry);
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
