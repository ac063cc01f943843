/**
 * The flame graph's tree. A node holds the stacks that pass through it, and sorts them into
 * children only when asked, so the work follows what is on the screen.
 */
import { Cost } from "views/page/selection.js";

/** @import { Selection } from "views/page/selection.js" */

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
        /** @type {number[]} indexes of the tree's entries */
        this.members = [];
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
     * @param {number | undefined} focus a function to start from, at its outermost call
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
        entries.forEach((entry, member) => {
            this.costs[2 * member] = entry.value;
            this.costs[2 * member + 1] = entry.base;
            let origin = inverted ? entry.end - 1 : entry.start;
            if (focus !== undefined) {
                origin = entry.start;
                while (origin < entry.end && model.stackFunctions[origin] !== focus) origin++;
                if (origin === entry.end) return;
            }
            this.origins[member] = origin;
            this.lengths[member] = inverted ? origin - entry.start + 1 : entry.end - origin;
            this.root.members.push(member);
        });
        this.weigh(this.root);
    }

    /** @param {TreeNode} node */
    weigh(node) {
        const { costs } = this;
        let [value, base, size] = [0, 0, 0];
        for (const member of node.members) {
            value += costs[2 * member];
            base += costs[2 * member + 1];
            size += Math.abs(costs[2 * member]) + Math.abs(costs[2 * member + 1]);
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
            (left, right) =>
                right.size - left.size || (this.name(left) < this.name(right) ? -1 : 1),
        ));
    }

    /** @param {TreeNode} node */
    branch(node) {
        const { stacks, stackFunctions, frames } = this.model;
        const { origins, lengths } = this;
        const step = this.inverted ? -node.next : node.next;
        /** @type {Map<number, TreeNode>} */
        const children = new Map();
        let child = node;
        let childId = -1;
        for (const member of node.members) {
            const group = node.parent ? -1 : this.entries[member].group;
            if (group < 0 && node.next >= lengths[member]) continue;
            const at = origins[member] + step;
            const id = group < 0 ? stackFunctions[at] : frames[group].function;
            if (id !== childId) {
                const frame = group < 0 ? stacks.items[at] : group;
                child =
                    children.get(id) ?? new TreeNode(node, frame, group < 0 ? node.next + 1 : 0);
                if (!child.members.length) children.set(id, child);
                childId = id;
            }
            child.members.push(member);
        }
        for (const each of children.values()) this.weigh(each);
        return [...children.values()];
    }

    /** @param {TreeNode} node */
    name(node) {
        return node.parent ? this.model.names[this.model.frames[node.frame].function] : "all";
    }

    /** @param {TreeNode} node */
    key(node) {
        return node.parent ? this.model.keys[this.model.frames[node.frame].function] : "all";
    }

    /**
     * What the stacks that end at a node cost.
     * @param {TreeNode} node
     */
    ownCost(node) {
        const cost = new Cost();
        for (const member of node.members) {
            if (this.lengths[member] === node.next) cost.add(this.entries[member]);
        }
        return cost;
    }

    /**
     * The size of the stacks that have a match at a node or beyond it.
     * @param {TreeNode} node
     * @param {import("views/page/search.js").Matches} matches
     */
    sizeLeadingTo(node, matches) {
        let size = 0;
        for (const member of node.members) {
            if (!matches.stacks[this.entries[member].stack]) continue;
            for (let step = Math.max(0, node.next - 1); step < this.lengths[member]; step++) {
                const at = this.origins[member] + (this.inverted ? -step : step);
                if (!matches.functions[this.model.stackFunctions[at]]) continue;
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
