/**
 * The flame graph's tree. A node holds the stacks that pass through it, and sorts them into
 * children only when asked, so the work follows what is on the screen.
 */
import { Cost } from "views/page/selection.js";

/** @import { Entry, Selection } from "views/page/selection.js" */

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

    /**
     * @param {number} member
     * @param {Entry} entry
     */
    take(member, entry) {
        this.members.push(member);
        this.cost.add(entry);
        this.size += entry.size;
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
        entries.forEach((entry, member) => {
            let origin = inverted ? entry.end - 1 : entry.start;
            if (focus !== undefined) {
                origin = entry.start;
                while (origin < entry.end && model.stackFunctions[origin] !== focus) origin++;
                if (origin === entry.end) return;
            }
            this.origins[member] = origin;
            this.lengths[member] = inverted ? origin - entry.start + 1 : entry.end - origin;
            this.root.take(member, entry);
        });
    }

    /**
     * Heaviest first.
     * @param {TreeNode} node
     */
    children(node) {
        if (node.children) return node.children;
        const { stacks, stackFunctions, frames } = this.model;
        /** @type {Map<number, TreeNode>} */
        const children = new Map();
        const step = this.inverted ? -node.next : node.next;
        for (const member of node.members) {
            const entry = this.entries[member];
            const isGroup = node === this.root && entry.group >= 0;
            if (!isGroup && node.next >= this.lengths[member]) continue;
            const at = this.origins[member] + step;
            const id = isGroup ? frames[entry.group].function : stackFunctions[at];
            let child = children.get(id);
            if (!child) {
                const frame = isGroup ? entry.group : stacks.items[at];
                children.set(id, (child = new TreeNode(node, frame, isGroup ? 0 : node.next + 1)));
            }
            child.take(member, entry);
        }
        node.children = [...children.values()].sort(
            (left, right) =>
                right.size - left.size || (this.name(left) < this.name(right) ? -1 : 1),
        );
        return node.children;
    }

    /** @param {TreeNode} node */
    name(node) {
        return node.parent ? this.model.names[this.model.frames[node.frame].function] : "all";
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
        return hashName(this.name(node)).toString(36);
    }
}
