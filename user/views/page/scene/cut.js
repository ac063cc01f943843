/**
 * The frames of each stack that the views show. With `--wakers`, a stack is the waiter's frames,
 * one of the kind "waker", and the waker's frames. Each side is cut by itself.
 */
import { isGoRuntime, isRuntime, KINDS } from "views/page/data/kinds.js";

/** @import { Model } from "views/page/data/model.js" */
/** @typedef {{noKernel?: boolean, noRuntime?: boolean, side?: string}} Choices */

/**
 * Whether each frame is the program's own, in a language that has a runtime.
 * @param {Model} model
 */
function findOwnFrames({ frames, homes }) {
    return frames.map(
        (frame) =>
            isRuntime(frame.kind) ||
            (frame.kind === "go" && !isGoRuntime(homes[frame.function].name)),
    );
}

export class Cut {
    /**
     * @param {Model} model
     * @param {Choices} choices
     */
    constructor(model, { noKernel = false, noRuntime = false, side = "joined" }) {
        const { stacks } = model;
        const hasWakers = model.kinds.has("waker");
        this.model = model;
        this.noKernel = noKernel;
        this.ownFrames = noRuntime ? findOwnFrames(model) : null;
        /** A stack's frames are `stacks.items` from its start up to its end. */
        this.starts = new Int32Array(stacks.starts.slice(0, -1));
        this.ends = new Int32Array(stacks.starts.slice(1));
        if (!noKernel && !noRuntime && (!hasWakers || side === "joined")) return;
        for (let stack = 0; stack < stacks.count; stack++) {
            const [start, end] = [this.starts[stack], this.ends[stack]];
            if (!hasWakers && !noRuntime) {
                this.ends[stack] = this.endOf(start, end);
                continue;
            }
            // Frames may go from the middle, so the rest is copied.
            let joint = start;
            while (joint < end && this.kindAt(joint) !== "waker") joint++;
            this.starts[stack] = stacks.used;
            if (side !== "waker") this.copyShown(start, joint);
            if (side !== "waiter") this.copyShown(joint, end);
            this.ends[stack] = stacks.used;
        }
    }

    /** @param {number} at */
    kindAt(at) {
        return this.model.frames[this.model.stacks.items[at]].kind;
    }

    /**
     * Frames that are all the kernel's are kept regardless.
     * @param {number} start
     * @param {number} end
     */
    endOf(start, end) {
        let at = end;
        while (this.noKernel && at > start && this.kindAt(at - 1) === "kernel") at--;
        return at > start ? at : end;
    }

    /**
     * A stack with none of the program's own frames, such as a collector's, keeps its runtime's.
     * @param {number} start
     * @param {number} end
     */
    copyShown(start, end) {
        const { ownFrames } = this;
        const { stacks, frames } = this.model;
        const all = stacks.items.subarray(start, end);
        if (!ownFrames || !all.some((id) => ownFrames[id])) {
            stacks.copy(start, this.endOf(start, end));
            return;
        }
        for (const id of all) {
            const { kind } = frames[id];
            if (ownFrames[id] || kind === "note" || KINDS.get(kind)?.notePrefix) stacks.push(id);
        }
    }

    /** @param {number} stack */
    frames(stack) {
        return this.model.stacks.items.subarray(this.starts[stack], this.ends[stack]);
    }

    /**
     * Which stacks have any of some functions.
     * @param {boolean[]} wanted by function
     */
    stacksWith(wanted) {
        const { starts, ends } = this;
        const { items, count } = this.model.stacks;
        const frames = Uint8Array.from(this.model.frameFunctions, (id) => Number(wanted[id]));
        const found = new Uint8Array(count);
        for (let stack = 0; stack < count; stack++) {
            const end = ends[stack];
            let at = starts[stack];
            while (at < end && !frames[items[at]]) at++;
            if (at < end) found[stack] = 1;
        }
        return found;
    }
}
