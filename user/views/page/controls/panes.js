/**
 * The dividers between panes. Each names the pane that it sizes in `aria-controls`, and the part
 * of the state that holds the size in `data-size`. The style sheets have the sizes to start with.
 */
import { find } from "views/page/common/dom.js";
import { clamp } from "views/page/common/format.js";

/** @import { Store } from "views/page/scene/state.js" */
/** @typedef {"timelineSize" | "lowerSize" | "tableSize" | "callsSize"} SizeName */

/** Sizes are percentages of the window. */
const [SMALLEST, LARGEST, KEY_STEP] = [4, 85, 3];

class Divider {
    /**
     * @param {HTMLElement} node
     * @param {Store} store
     */
    constructor(node, store) {
        this.node = node;
        this.store = store;
        this.name = /** @type {SizeName} */ (node.dataset.size);
        this.pane = find(node.getAttribute("aria-controls") ?? "");
        this.isUpright = node.ariaOrientation === "vertical";
        const follows = node.compareDocumentPosition(this.pane) & Node.DOCUMENT_POSITION_FOLLOWING;
        /** What a move to the right or down does to the pane. */
        this.growth = follows ? -1 : 1;
        /** @type {{position: number, size: number} | null} */
        this.grabbed = null;

        node.title = "Drag to resize; double-click to reset";
        node.addEventListener("pointerdown", (event) => {
            event.preventDefault(); // or the drag would select text
            node.setPointerCapture(event.pointerId);
            this.grabbed = { position: this.positionOf(event), size: this.size };
        });
        node.addEventListener("pointermove", (event) => this.show(this.sizeAt(event)));
        node.addEventListener("pointerup", (event) =>
            store.go({ [this.name]: this.sizeAt(event) }),
        );
        node.addEventListener("lostpointercapture", () => {
            this.grabbed = null;
            this.render();
        });
        node.addEventListener("dblclick", () => store.go({ [this.name]: "" }));
        node.addEventListener("keydown", (event) => this.press(event));
    }

    get size() {
        const { width, height } = this.pane.getBoundingClientRect();
        return 100 * (this.isUpright ? width / innerWidth : height / innerHeight);
    }

    /** @param {PointerEvent} event */
    positionOf({ clientX, clientY }) {
        return 100 * (this.isUpright ? clientX / innerWidth : clientY / innerHeight);
    }

    /**
     * @param {number} size
     * @param {number} distance
     */
    moved(size, distance) {
        return clamp(size + this.growth * distance, SMALLEST, LARGEST).toFixed(1);
    }

    /** @param {PointerEvent} event */
    sizeAt(event) {
        const { grabbed } = this;
        const distance = grabbed ? this.positionOf(event) - grabbed.position : 0;
        return grabbed && distance
            ? this.moved(grabbed.size, distance)
            : this.store.state[this.name];
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const keys = this.isUpright ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"];
        if (!keys.includes(event.key) || event.altKey) return;
        event.preventDefault();
        const distance = event.key === keys[0] ? -KEY_STEP : KEY_STEP;
        this.store.press(event, { [this.name]: this.moved(this.size, distance) });
    }

    /** @param {string} text */
    show(text) {
        const size = Number(text) && clamp(Number(text), SMALLEST, LARGEST);
        this.pane.style.setProperty(
            "--size",
            size ? size + (this.isUpright ? "vw" : "vh") : "initial",
        );
        this.node.ariaValueNow = size ? String(size) : null;
    }

    render() {
        this.show(this.store.state[this.name]);
    }
}

/** @param {Store} store */
export function findDividers(store) {
    return [...document.querySelectorAll("div")]
        .filter((node) => node.dataset.size)
        .map((node) => new Divider(node, store));
}
