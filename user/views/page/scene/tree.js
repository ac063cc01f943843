/**
 * The flame graph's tree. A node holds the stacks that pass through it, and sorts them into
 * children only when asked, so the work follows what is on the screen. Stacks come sorted, so a
 * node's lie in few runs, and a run is divided and weighed without a look at most of its stacks.
 */
import { Cost } from "views/page/scene/selection.js";

/** @import { Selection } from "views/page/scene/selection.js" */

/** @param {string} name */
export function hashName(name) {
    let hash = 0x811c9dc5;
    for (let index = 0; index < name.length; index++) {
        hash = Math.imul(hash ^ name.charCodeAt(index), 0x01000193);
    }
    return hash >>> 0;
}

export class TreeNode {
    /**
     * @param {TreeNode | null} parent
     * @param {number} frame that of its first stack; -1 for the root
     * @param {number} next how many frames of its stacks lie behind it
     */
    constructor(parent, frame, next) {
        this.parent = parent;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        this.frame = frame;
        this.next = next;
        /** @type {number[]} its members, which are indexes of entries: where each run starts and ends */
        this.runs = [];
        this.cost = new Cost();
        /** Its width. In a diff that is both sides together, so that what vanished still shows. */
        this.size = 0;
        /** @type {TreeNode[] | null} */
        this.children = null;
    }
}

export class Tree {
    /**
     * @param {Selection} selection
     * @param {boolean} inverted
     * @param {number | undefined} focus a function that all the stacks have, to start from, at its
     * outermost call
     */
    constructor({ model, entries }, inverted, focus) {
        this.model = model;
        this.entries = entries;
        this.inverted = inverted;
        this.root = new TreeNode(null, -1, 0);
        /** Where each entry's walk starts in `stacks.items`, and how many frames it has. */
        this.origins = new Int32Array(entries.length);
        this.lengths = new Int32Array(entries.length);
        /** The sums of the entries before each. */
        this.sums = {
            value: new Float64Array(entries.length + 1),
            base: new Float64Array(entries.length + 1),
            size: new Float64Array(entries.length + 1),
        };
        /** How many frames each entry's walk has in common with that of the entry before. */
        this.shared = new Int32Array(entries.length);
        /** Room for `branch` to work in. */
        this.placeOfFunction = new Int32Array(model.homes.length).fill(-1);
        const { value, base, size } = this.sums;
        entries.forEach((entry, member) => {
            value[member + 1] = value[member] + entry.value;
            base[member + 1] = base[member] + entry.base;
            size[member + 1] = size[member] + entry.size;
            let origin = inverted ? entry.end - 1 : entry.start;
            if (focus !== undefined) {
                origin = entry.start;
                while (model.functionAt(origin) !== focus) origin++;
            }
            this.origins[member] = origin;
            this.lengths[member] = inverted ? origin - entry.start + 1 : entry.end - origin;
            if (member) this.shared[member] = this.countShared(member);
        });
        this.addRun(this.root, 0, entries.length);
    }

    /** @param {number} member */
    countShared(member) {
        const { items } = this.model.stacks;
        const [own, other] = [this.origins[member], this.origins[member - 1]];
        const direction = this.inverted ? -1 : 1;
        const most = Math.min(this.lengths[member], this.lengths[member - 1]);
        let count = 0;
        for (let step = 0; count < most && items[own + step] === items[other + step]; count++)
            step += direction;
        return count;
    }

    /** @param {TreeNode} node */
    membersOf({ runs }) {
        const members = [];
        for (let run = 0; run < runs.length; run += 2) {
            for (let member = runs[run]; member < runs[run + 1]; member++) members.push(member);
        }
        return members;
    }

    /**
     * @param {TreeNode} node
     * @param {number} start
     * @param {number} end
     */
    addRun(node, start, end) {
        const { value, base, size } = this.sums;
        node.runs.push(start, end);
        node.cost.value += value[end] - value[start];
        node.cost.base += base[end] - base[start];
        node.size += size[end] - size[start];
    }

    /**
     * Heaviest first.
     * @param {TreeNode} node
     */
    children(node) {
        return (node.children ??= this.branch(node).sort(
            (left, right) => right.size - left.size || (this.key(left) < this.key(right) ? -1 : 1),
        ));
    }

    /**
     * The frame of an entry that has so many of its frames before it.
     * @param {number} member
     * @param {number} step
     */
    frameAt(member, step) {
        return this.model.stacks.items[this.origins[member] + (this.inverted ? -step : step)];
    }

    /**
     * Makes a node's children, and divides its runs among them.
     * @param {TreeNode} node
     */
    branch(node) {
        const { entries, lengths, shared, placeOfFunction } = this;
        const { frameFunctions } = this.model;
        const { runs, next } = node;
        const isGrouped = !node.parent && entries[0]?.group >= 0;
        /** @type {TreeNode[]} */
        const children = [];
        for (let run = 0; run < runs.length; run += 2) {
            const last = runs[run + 1];
            for (let start = runs[run], end; start < last; start = end) {
                end = start + 1;
                if (!isGrouped && next >= lengths[start]) continue;
                const frame = isGrouped ? entries[start].group : this.frameAt(start, next);
                if (isGrouped) while (end < last && entries[end].group === frame) end++;
                else while (end < last && shared[end] > next) end++;
                const id = frameFunctions[frame];
                if (placeOfFunction[id] < 0) {
                    const child = new TreeNode(node, frame, isGrouped ? 0 : next + 1);
                    placeOfFunction[id] = children.push(child) - 1;
                }
                this.addRun(children[placeOfFunction[id]], start, end);
            }
        }
        for (const child of children) placeOfFunction[frameFunctions[child.frame]] = -1;
        return children;
    }

    /** @param {TreeNode} node */
    name(node) {
        return node.parent ? this.model.title(this.model.frameFunctions[node.frame]) : "all";
    }

    /** @param {TreeNode} node */
    key(node) {
        return node.parent ? this.model.keys[this.model.frameFunctions[node.frame]] : "all";
    }

    /**
     * What the stacks that end at a node cost.
     * @param {TreeNode} node
     */
    ownCost(node) {
        const cost = new Cost();
        for (const member of this.membersOf(node)) {
            if (this.lengths[member] === node.next) cost.add(this.entries[member]);
        }
        return cost;
    }

    /**
     * What a node's stacks cost in each tier of its runtime.
     * @param {TreeNode} node
     */
    tiers(node) {
        /** @type {Map<string, Cost>} */
        const costs = new Map();
        for (const member of node.next ? this.membersOf(node) : []) {
            const { tier } = this.model.frames[this.frameAt(member, node.next - 1)];
            if (tier && !costs.has(tier)) costs.set(tier, new Cost());
            costs.get(tier)?.add(this.entries[member]);
        }
        return costs;
    }

    /**
     * The size of the stacks that have a match at a node or beyond it.
     * @param {TreeNode} node
     * @param {import("views/page/scene/search.js").Matches} matches
     */
    sizeLeadingTo(node, matches) {
        if (matches.hasFrame(node.frame)) return node.size;
        let size = 0;
        for (const member of this.membersOf(node)) {
            if (!matches.stacks[this.entries[member].stack]) continue;
            for (let step = Math.max(0, node.next - 1); step < this.lengths[member]; step++) {
                if (!matches.hasFrame(this.frameAt(member, step))) continue;
                size += this.entries[member].size;
                break;
            }
        }
        return size;
    }

    /**
     * A path made of hashes of names: short, and still good when filters change the tree.
     * @param {TreeNode} node
     */
    pathTo(node) {
        const steps = [];
        for (let at = node; at.parent; at = at.parent) steps.push(this.step(at));
        return steps.reverse().join(".");
    }

    /**
     * Goes as far along a path as the tree does.
     * @param {string} path
     */
    follow(path) {
        let node = this.root;
        for (const step of path.split(".")) {
            const child = this.children(node).find((candidate) => this.step(candidate) === step);
            if (!child) break;
            node = child;
        }
        return node;
    }

    /** @param {TreeNode} node */
    step(node) {
        return hashName(this.key(node)).toString(36);
    }
}
