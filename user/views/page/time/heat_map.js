/**
 * The timeline folded into columns of one second, each read from top to bottom, so that what
 * recurs or lasts for milliseconds shows in a long recording.
 */
import { AXIS_HEIGHT, GUTTER, paintAxis, roundStep } from "views/page/time/axis.js";
import { colour, mixedColour } from "views/page/common/canvas.js";
import { clamp, formatDuration, formatOffset } from "views/page/common/format.js";

/** @import { Point } from "views/page/time/timeline.js" */

const ROWS = 50;
const CELL_HEIGHT = 3;
const NARROWEST_COLUMN = 3;
const SHADES = 20;

export class HeatMap {
    /**
     * @param {import("views/page/scene/scene.js").Scene} scene
     * @param {number} width
     */
    constructor(scene, width) {
        const [start, end] = scene.window;
        this.width = width;
        this.height = AXIS_HEIGHT + ROWS * CELL_HEIGHT;
        this.columnTime = roundStep(Math.max(1e9, ((end - start) * NARROWEST_COLUMN) / width));
        const from = Math.floor(start / this.columnTime) * this.columnTime;
        this.columns = Math.ceil((end - from) / this.columnTime);
        this.slots = { from, step: this.columnTime / ROWS, count: this.columns * ROWS };
        this.end = scene.model.span;
        const sums = scene.activity.sum(scene.activity.overview, this.slots, scene.matches);
        this.values = scene.matches ? sums.matched : sums.totals;
        this.peak = this.values.reduce((most, value) => Math.max(most, value), 0);
        this.hot = scene.matches ? "match" : "heat";
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {number[]} range
     */
    paint(context, range) {
        const { from, step } = this.slots;
        const columnWidth = this.width / this.columns;
        const gap = columnWidth > 8 ? 1 : 0;
        const shades = Array.from({ length: SHADES + 1 }, (_, shade) =>
            mixedColour(this.hot, (100 * shade) / SHADES, "panel"),
        );
        this.values.forEach((value, slot) => {
            if (from + slot * step >= this.end) return;
            const column = Math.floor(slot / ROWS);
            const [left, right] = [column, column + 1].map((at) => Math.round(at * columnWidth));
            const middle = from + (slot + 0.5) * step;
            const isOutside = range.length && (middle < range[0] || middle > range[1]);
            const top = AXIS_HEIGHT + (slot % ROWS) * CELL_HEIGHT;
            context.globalAlpha = isOutside ? 0.3 : 1;
            context.fillStyle = shades[value ? Math.ceil((SHADES * value) / this.peak) : 0];
            context.fillRect(GUTTER + left, top, right - left - gap, CELL_HEIGHT);
            if (!range.length || isOutside) return;
            context.fillStyle = colour("accent");
            if (middle - step < range[0]) context.fillRect(GUTTER + left, top, right - left, 1);
            if (middle + step > range[1]) {
                context.fillRect(GUTTER + left, top + CELL_HEIGHT - 1, right - left, 1);
            }
        });
        context.globalAlpha = 1;
        paintAxis(context, from, this.columnTime / columnWidth, this.width, this.columnTime);
        context.fillStyle = colour("faint");
        context.textAlign = "right";
        for (let row = 0; row < ROWS; row += 10) {
            const y = AXIS_HEIGHT + row * CELL_HEIGHT + 6;
            context.fillText(`+${formatDuration(row * step)}`, GUTTER - 8, y);
        }
    }

    /** @param {Point} point */
    slotAt({ x, y }) {
        const column = Math.floor(((x - GUTTER) / this.width) * this.columns);
        const row = Math.floor((y - AXIS_HEIGHT) / CELL_HEIGHT);
        return clamp(column, 0, this.columns - 1) * ROWS + clamp(row, 0, ROWS - 1);
    }

    /**
     * The time that a point stands for, from and to.
     * @param {Point} point
     */
    timesAt(point) {
        const time = this.slots.from + this.slotAt(point) * this.slots.step;
        return [time, time + this.slots.step];
    }

    /** @param {Point} point */
    describe(point) {
        if (point.x < GUTTER) return [];
        const { step } = this.slots;
        const times = this.timesAt(point).map((time) => formatOffset(time, step));
        const spent = formatDuration(this.values[this.slotAt(point)] * step);
        return [times.join(" to "), `Thread time ${spent}`, "Drag to select a range"];
    }
}
