/**
 * The flame graph's tree. A node holds the stacks that pass through it, and sorts them into
 * children only when asked, so the work follows what is on the screen.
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
        /** Its stacks are the tree's `members` from here, and there are so many. */
        this.first = 0;
        this.count = 0;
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
        /** Each entry's value and base. Walks read these faster than they do objects. */
        this.costs = new Float64Array(2 * entries.length);
        /** Indexes of the entries. Each node's are together, and branching sorts them further. */
        this.members = new Int32Array(entries.length);
        /** Room for `branch` to work in: by member, by member again, and by function. */
        this.places = new Int32Array(entries.length);
        this.unsorted = new Int32Array(entries.length);
        this.placeOfFunction = new Int32Array(model.homes.length).fill(-1);
        entries.forEach((entry, member) => {
            this.costs[2 * member] = entry.value;
            this.costs[2 * member + 1] = entry.base;
            let origin = inverted ? entry.end - 1 : entry.start;
            if (focus !== undefined) {
                origin = entry.start;
                while (model.functionAt(origin) !== focus) origin++;
            }
            this.origins[member] = origin;
            this.lengths[member] = inverted ? origin - entry.start + 1 : entry.end - origin;
            this.members[member] = member;
        });
        this.root.count = entries.length;
        this.weigh(this.root);
    }

    /** @param {TreeNode} node */
    membersOf({ first, count }) {
        return this.members.subarray(first, first + count);
    }

    /** @param {TreeNode} node */
    weigh(node) {
        const { costs, members } = this;
        let value = 0;
        let base = 0;
        let size = 0;
        for (let at = node.first, end = at + node.count; at < end; at++) {
            const ownValue = costs[2 * members[at]];
            const ownBase = costs[2 * members[at] + 1];
            value += ownValue;
            base += ownBase;
            size += Math.abs(ownValue) + Math.abs(ownBase);
        }
        node.cost.value = value;
        node.cost.base = base;
        node.size = size;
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
     * Makes a node's children, and sorts its members by child. Those that end at it come first.
     * @param {TreeNode} node
     */
    branch(node) {
        const { members, lengths, places, unsorted, placeOfFunction } = this;
        const { frameFunctions } = this.model;
        const { first, count, next } = node;
        const isGrouped = !node.parent && this.entries[0]?.group >= 0;
        const ending = new TreeNode(node, -1, next);
        const parts = [ending];
        for (let at = first; at < first + count; at++) {
            const member = members[at];
            let place = 0;
            if (isGrouped || next < lengths[member]) {
                const frame = isGrouped ? this.entries[member].group : this.frameAt(member, next);
                place = placeOfFunction[frameFunctions[frame]];
                if (place < 0) {
                    place = parts.push(new TreeNode(node, frame, isGrouped ? 0 : next + 1)) - 1;
                    placeOfFunction[frameFunctions[frame]] = place;
                }
            }
            parts[place].count++;
            places[at] = place;
            unsorted[at] = member;
        }
        let end = first;
        for (const part of parts) part.first = end += part.count;
        for (let at = end - 1; at >= first; at--) members[--parts[places[at]].first] = unsorted[at];
        const children = parts.slice(1);
        for (const child of children) {
            placeOfFunction[frameFunctions[child.frame]] = -1;
            this.weigh(child);
        }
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
