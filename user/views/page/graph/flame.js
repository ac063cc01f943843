/** The flame graph, root at the top: its pointer, its keys and its scrolling. */
import { pointerIn, prepareCanvas } from "views/page/common/canvas.js";
import { find, findAs } from "views/page/common/dom.js";
import {
    backdropOf,
    layOut,
    outlineBox,
    paintBox,
    ROW_HEIGHT,
} from "views/page/graph/flame_paint.js";
import { baseName, clamp, formatShare } from "views/page/common/format.js";
import { describePlace, describeTiers } from "views/page/graph/legend.js";
import { Cost } from "views/page/scene/selection.js";
import { hideTooltip, showTooltip } from "views/page/common/tooltip.js";

/** @import { Box } from "views/page/graph/flame_paint.js" */
/** @import { Scene } from "views/page/scene/scene.js" */
/** @import { TreeNode } from "views/page/scene/tree.js" */

const CALLERS_KEPT_IN_SIGHT = 3;

export class FlameGraph {
    /** @param {Scene} scene */
    constructor(scene) {
        this.scene = scene;
        this.scroller = find("flame");
        this.canvas = findAs("flame-canvas", HTMLCanvasElement);
        /** @type {Box[][]} */
        this.rows = [];
        /** @type {TreeNode | null} what `rows` was laid out for */
        this.zoomed = null;
        this.width = 0;
        /** @type {TreeNode} where the keyboard is */
        this.cursor = scene.zoomed;
        /** @type {Box | undefined} where the pointer is */
        this.hovered = undefined;

        this.canvas.addEventListener("pointermove", (event) => this.hover(event));
        this.canvas.addEventListener("pointerleave", () => this.pointAt(undefined));
        this.canvas.addEventListener("click", (event) => {
            const box = this.boxAt(event);
            // After a double click's first half, another frame is under the pointer.
            if (box && event.detail < 2) this.choose(box.node, !event.shiftKey);
        });
        this.scroller.addEventListener("keydown", (event) => this.press(event));
        for (const type of ["scroll", "focus", "blur"]) {
            this.scroller.addEventListener(type, () => this.paint());
        }
        new ResizeObserver(() => this.render()).observe(this.scroller);
    }

    render() {
        const { tree, zoomed } = this.scene;
        const width = this.scroller.clientWidth;
        if (!width) return;
        if (zoomed !== this.zoomed || width !== this.width) {
            this.rows = tree.root.size ? layOut(tree, zoomed, width) : [];
            this.hovered = undefined;
            find("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
            find("flame-empty").hidden = this.rows.length > 0;
        }
        if (zoomed !== this.zoomed) {
            this.scroller.scrollTop = (zoomed.depth - CALLERS_KEPT_IN_SIGHT) * ROW_HEIGHT;
            this.moveCursor(zoomed);
        }
        [this.zoomed, this.width] = [zoomed, width];
        this.paint();
    }

    paint() {
        const { scene, scroller } = this;
        const { scrollTop, clientHeight } = scroller;
        const height = Math.min(clientHeight, this.rows.length * ROW_HEIGHT);
        const context = prepareCanvas(this.canvas, this.width, height);
        const picked = scene.model.findFunction(scene.state.pick);
        const marked = [picked, this.functionOf(this.hovered)].filter((id) => id !== undefined);
        const cursor = scroller.matches(":focus-visible") ? this.cursor : null;
        const backdrop = backdropOf(scene);
        const first = Math.floor(scrollTop / ROW_HEIGHT);
        for (const row of this.rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 1)) {
            for (const box of row) {
                const y = box.node.depth * ROW_HEIGHT - scrollTop;
                paintBox(context, backdrop, box, y);
                if (box.node === cursor) outlineBox(context, box, y, "accent", 2.5);
                else if (box === this.hovered || marked.includes(this.functionOf(box) ?? -1)) {
                    outlineBox(context, box, y, box === this.hovered ? "text" : "faint", 1);
                }
            }
        }
    }

    /** @param {MouseEvent} event */
    boxAt(event) {
        const { x, y } = pointerIn(this.canvas, event);
        const row = this.rows[Math.floor((y + this.scroller.scrollTop) / ROW_HEIGHT)];
        return row?.find((box) => x >= box.x && x < box.x + box.width);
    }

    /** @param {MouseEvent} event */
    hover(event) {
        const box = this.boxAt(event);
        this.pointAt(box);
        if (!box) return;
        showTooltip(event, box.rest ? this.describeRest(box.rest) : this.describe(box.node));
    }

    /** @param {Box | undefined} box */
    pointAt(box) {
        if (!box) hideTooltip();
        if (box === this.hovered) return;
        this.hovered = box;
        this.canvas.style.cursor = box ? "pointer" : "";
        this.paint();
    }

    /** @param {Box | undefined} box */
    functionOf(box) {
        return box && !box.rest ? this.scene.model.frames[box.node.frame]?.function : undefined;
    }

    /** @param {TreeNode[]} nodes */
    describeRest(nodes) {
        const cost = new Cost();
        for (const node of nodes) cost.add(node.cost);
        return [
            `${nodes.length} narrow ${nodes.length > 1 ? "frames" : "frame"}`,
            `Total ${this.scene.selection.describe(cost)}`,
            `The widest is ${this.scene.tree.name(nodes[0])}`,
        ];
    }

    /** @param {TreeNode} node */
    describe(node) {
        const { model, tree, selection, zoomed } = this.scene;
        const lines = [tree.name(node), `Total ${selection.describe(node.cost)}`];
        if (!node.parent) return lines;
        if (!tree.inverted) lines.push(`Own ${selection.describe(tree.ownCost(node))}`);
        if (zoomed.parent && node.depth > zoomed.depth && !model.isDiff) {
            lines.push(`${formatShare(node.size, zoomed.size)} of the zoomed frame`);
        }
        const frame = model.frames[node.frame];
        const place = [...describePlace(frame), baseName(frame.file)];
        return [
            ...lines,
            ...describeTiers(selection, tree.tiers(node)),
            place.filter(Boolean).join(" · "),
        ];
    }

    /**
     * @param {TreeNode} node
     * @param {boolean} zoom
     */
    choose(node, zoom) {
        const { store, tree } = this.scene;
        const pick = node.next ? tree.key(node) : "";
        hideTooltip();
        store.go(zoom ? { pick, zoom: tree.pathTo(node) } : { pick });
    }

    /** @param {TreeNode} node */
    moveCursor(node) {
        this.cursor = node;
        const [name, total] = this.describe(node);
        find("flame-status").textContent = `${name}: ${total}`;
        const top = node.depth * ROW_HEIGHT;
        const least = top + ROW_HEIGHT - this.scroller.clientHeight;
        this.scroller.scrollTop = clamp(this.scroller.scrollTop, least, top);
    }

    /** @param {string} key */
    neighbour(key) {
        const { cursor, rows } = this;
        if (key === "ArrowUp") return cursor.parent;
        if (key === "ArrowDown") {
            return rows[cursor.depth + 1]?.find(({ node }) => node.parent === cursor)?.node;
        }
        const row = rows[cursor.depth] ?? [];
        const index = row.findIndex(({ node }) => node === cursor);
        return row[index + (key === "ArrowLeft" ? -1 : 1)]?.node;
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        if (event.key === "Enter" || event.key === " ") {
            this.choose(this.cursor, event.key === "Enter");
        } else if (event.key.startsWith("Arrow")) {
            this.moveCursor(this.neighbour(event.key) ?? this.cursor);
            this.paint();
        } else {
            return;
        }
        event.preventDefault();
    }
}
