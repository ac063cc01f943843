/** Draws the chart: stacked steps, their axes, and the chosen ranges. */
import { DAY, HOUR, MINUTE, SECOND, formatClock, formatDay } from "serve/home/times.js";
import { colour, prepareCanvas } from "views/page/common/canvas.js";

/** @typedef {import("serve/home/api.js").Range} Range */
/** @typedef {{ name: string, colour: string, values: import("serve/home/api.js").Values }} Layer */

/**
 * @typedef {object} Picture
 * @property {Range} shown
 * @property {number} start of the first step
 * @property {number} step
 * @property {Range} held
 * @property {import("serve/home/api.js").Values} totals
 * @property {Layer[]} layers from the bottom up
 * @property {string} unit
 * @property {Range | null} range
 * @property {Range | null} base
 */

export const LEFT = 52;
const TOP = 20;
const BOTTOM = 24;
const TICK_SPACING = 80;
const LEAST_HEIGHT = 0.2;
const TICKS = [
    ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
    ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
    ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];

/**
 * @typedef {object} Frame
 * @property {CanvasRenderingContext2D} context
 * @property {number} right
 * @property {number} bottom
 * @property {(time: number) => number} x
 * @property {(value: number) => number} y
 */

/** @param {Layer[]} layers */
function tallest(layers) {
    const heights = (layers[0]?.values ?? []).map((_, index) =>
        layers.reduce((sum, layer) => sum + (layer.values[index] ?? 0), 0),
    );
    return Math.max(LEAST_HEIGHT, ...heights);
}

/**
 * @param {Frame} frame
 * @param {number} top
 * @param {number} step
 * @param {string} unit
 */
function paintScale({ context, right, y }, top, step, unit) {
    context.textAlign = "right";
    for (let line = 0; line * step < top + step / 2; line++) {
        context.fillStyle = colour("border");
        context.fillRect(LEFT, y(line * step), right - LEFT, 1);
        context.fillStyle = colour("faint");
        context.fillText(String(Number((line * step).toPrecision(6))), LEFT - 8, y(line * step));
    }
    context.fillText(unit, LEFT - 8, 6);
}

/**
 * @param {Frame} frame
 * @param {Range} shown
 */
function paintTicks({ context, right, bottom, x }, { from, to }) {
    const least = ((to - from) * TICK_SPACING) / (right - LEFT);
    const step = TICKS.find((tick) => tick >= least) ?? Math.ceil(least / DAY) * DAY;
    context.fillStyle = colour("faint");
    context.textAlign = "left";
    context.fillText("UTC", 0, bottom + 15);
    context.textAlign = "center";
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
        const clock = formatClock(time).slice(0, step < MINUTE ? 8 : 5);
        context.fillRect(x(time), bottom, 1, 5);
        if (x(time) < right - 28)
            context.fillText(time % DAY ? clock : formatDay(time), x(time), bottom + 15);
    }
}

/**
 * @param {Frame} frame
 * @param {Picture} picture
 */
function paintSteps({ context, bottom, x, y }, { start, step, held, totals, layers }) {
    totals.forEach((total, index) => {
        const left = x(Math.max(held.from, start + index * step));
        const span = x(Math.min(held.to, start + (index + 1) * step)) - left;
        if (total === null) {
            context.fillStyle = colour("border");
            context.globalAlpha = 0.5;
            context.fillRect(left, TOP, span, bottom - TOP);
            context.globalAlpha = 1;
            return;
        }
        let sum = 0;
        for (const layer of layers) {
            const below = y(sum);
            sum += layer.values[index] ?? 0;
            context.fillStyle = colour(layer.colour);
            context.fillRect(left, y(sum), span > 12 ? span - 1 : span, below - y(sum));
        }
    });
}

/**
 * @param {Frame} frame
 * @param {Range} range
 * @param {string} name of its colour
 * @param {string} label
 */
function paintRange({ context, bottom, x }, { from, to }, name, label) {
    context.fillStyle = colour(name);
    context.globalAlpha = 0.16;
    context.fillRect(x(from), 0, x(to) - x(from), bottom);
    context.globalAlpha = 1;
    for (const edge of [x(from), x(to) - 1]) context.fillRect(edge, 0, 1, bottom);
    context.textAlign = "left";
    context.fillText(label, x(from) + 5, TOP / 2);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {Picture} picture
 */
export function paint(canvas, width, height, picture) {
    const { shown, range, base } = picture;
    const most = tallest(picture.layers);
    const power = 10 ** Math.floor(Math.log10(most / 5));
    const step = power * ([1, 2, 5].find((factor) => factor * power * 5 >= most) ?? 10);
    const top = Math.ceil(most / step) * step;
    const bottom = height - BOTTOM;
    /** @type {Frame} */
    const frame = {
        context: prepareCanvas(canvas, width, height),
        right: width,
        bottom,
        x: (time) =>
            LEFT + Math.round(((time - shown.from) * (width - LEFT)) / (shown.to - shown.from)),
        y: (value) => bottom - Math.round((value * (bottom - TOP)) / top),
    };
    paintScale(frame, top, step, picture.unit);
    paintTicks(frame, shown);
    frame.context.rect(LEFT, 0, width, bottom);
    frame.context.clip();
    paintSteps(frame, picture);
    if (base) paintRange(frame, base, "faint", "Base");
    if (range) paintRange(frame, range, "accent", base ? "Compared" : "");
}
