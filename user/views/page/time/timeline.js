/** The timeline's canvas, on which a range is chosen by dragging or by keys. */
import { STATES } from "views/page/scene/activity.js";
import { GUTTER } from "views/page/time/axis.js";
import { pointerIn, prepareCanvas } from "views/page/common/canvas.js";
import { fill, find, findAs } from "views/page/common/dom.js";
import { clamp, formatDuration } from "views/page/common/format.js";
import { HeatMap } from "views/page/time/heat_map.js";
import { Lanes } from "views/page/time/lanes.js";
import { legendItem } from "views/page/graph/legend.js";
import { hideTooltip, showTooltip } from "views/page/common/tooltip.js";

/** @typedef {{x: number, y: number}} Point */

const LEAST_DRAG = 3;
const KEY_STEPS = 20;

export class Timeline {
    /** @param {import("views/page/scene/scene.js").Scene} scene */
    constructor(scene) {
        this.scene = scene;
        this.scroller = find("timeline");
        this.canvas = findAs("timeline-canvas", HTMLCanvasElement);
        /** @type {Point | null} where the button went down */
        this.anchor = null;
        /** @type {number[] | null} the range being dragged */
        this.dragged = null;

        const states = scene.model.labelIds.get("state");
        const shown = STATES.filter(({ label }) => states?.has(label));
        fill(find("states"), ...shown.map(({ colour, title }) => legendItem(colour, title)));

        this.canvas.addEventListener("pointerdown", (event) => this.grab(event));
        this.canvas.addEventListener("pointermove", (event) => this.move(event));
        this.canvas.addEventListener("pointerup", (event) => this.release(event));
        this.canvas.addEventListener("pointerleave", hideTooltip);
        this.canvas.addEventListener("pointercancel", () => {
            this.anchor = this.dragged = null;
            this.render();
        });
        this.canvas.addEventListener("dblclick", () => scene.store.go({ range: [], window: [] }));
        this.scroller.addEventListener("keydown", (event) => this.press(event));
        this.scroller.addEventListener("scroll", hideTooltip);
        this.scroller.addEventListener("scroll", () => this.render());
        new ResizeObserver(() => this.render()).observe(this.scroller);
    }

    get chart() {
        const { scene } = this;
        const { activity, matches, state } = scene;
        const width = Math.max(1, this.scroller.clientWidth - GUTTER);
        const inputs = [activity, matches, state.timeline, String(state.window), width];
        const Chart = state.timeline === "heat" ? HeatMap : Lanes;
        return scene.memo.get("chart", inputs, () => new Chart(scene, width));
    }

    render() {
        const { scene, scroller } = this;
        if (!scroller.clientWidth) return;
        const { chart } = this;
        find("timeline-extent").style.height = `${chart.height}px`;
        const range = this.dragged ?? scene.state.range.map((seconds) => seconds * 1e9);
        const { scrollTop, clientWidth, clientHeight } = scroller;
        const height = Math.min(clientHeight, chart.height);
        const inputs = [chart, String(range), scrollTop, height, scene.theme, devicePixelRatio];
        scene.memo.get("painted chart", inputs, () => {
            chart.paint(prepareCanvas(this.canvas, clientWidth, height), range, {
                scrollTop,
                height,
            });
        });
    }

    /** @param {PointerEvent} event */
    grab(event) {
        if (event.button !== 0) return;
        this.anchor = pointerIn(this.canvas, event);
        this.canvas.setPointerCapture(event.pointerId);
    }

    /** @param {PointerEvent} event */
    move(event) {
        const { anchor, chart } = this;
        const point = pointerIn(this.canvas, event);
        const distance = anchor ? Math.hypot(point.x - anchor.x, point.y - anchor.y) : 0;
        if (anchor && (this.dragged || distance >= LEAST_DRAG)) {
            const times = [...chart.timesAt(anchor), ...chart.timesAt(point)];
            this.dragged = [Math.min(...times), Math.max(...times)];
            showTooltip(event, [formatDuration(this.dragged[1] - this.dragged[0])]);
            this.render();
            return;
        }
        this.canvas.style.cursor = point.x < GUTTER ? "pointer" : "crosshair";
        showTooltip(event, chart.describe(point));
    }

    /** @param {PointerEvent} event */
    release(event) {
        const { anchor, dragged, chart } = this;
        this.anchor = this.dragged = null;
        hideTooltip();
        if (dragged && dragged[0] < dragged[1]) this.scene.store.go({ range: toSeconds(dragged) });
        else if (anchor && chart instanceof Lanes) chart.click(pointerIn(this.canvas, event));
        this.render();
    }

    /**
     * Left and right move the range, and with Shift they move its end.
     * @param {KeyboardEvent} event
     */
    press(event) {
        const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!direction || event.altKey) return;
        event.preventDefault();
        const [start, end] = this.scene.window;
        const step = (end - start) / KEY_STEPS;
        let [from, to] = this.scene.state.range.map((seconds) => seconds * 1e9);
        if (from === undefined) {
            [from, to] = [start, start + step];
        } else if (event.shiftKey) {
            to = clamp(to + direction * step, from + step, end);
        } else {
            const shift = clamp(direction * step, start - from, end - to);
            [from, to] = [from + shift, to + shift];
        }
        this.scene.store.press(event, { range: toSeconds([from, to]) });
    }
}

/**
 * Rounds to a thousandth of the range's length or finer, which keeps the URL short.
 * @param {number[]} range
 */
function toSeconds(range) {
    const digits = clamp(Math.ceil(12 - Math.log10(range[1] - range[0])), 0, 9);
    return range.map((time) => Number((time / 1e9).toFixed(digits)));
}
