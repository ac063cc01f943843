/** The time axis of the timeline's charts. */
import { colour } from "views/page/common/canvas.js";
import { formatOffset } from "views/page/common/format.js";

export const AXIS_HEIGHT = 16;
/** The room for names, left of a chart. */
export const GUTTER = 170;
const TICK_SPACING = 90;

/**
 * The least of 1, 2, 5, 10, 20... that is at least `value`.
 * @param {number} value
 */
export function roundStep(value) {
    const power = 10 ** Math.floor(Math.log10(value));
    return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} from
 * @param {number} perPixel nanoseconds
 * @param {number} width
 * @param {number} finest the least time between ticks
 */
export function paintAxis(context, from, perPixel, width, finest = 1) {
    const step = roundStep(Math.max(finest, TICK_SPACING * perPixel));
    context.fillStyle = colour("faint");
    for (let tick = Math.ceil(from / step); tick * step < from + width * perPixel; tick++) {
        const x = GUTTER + Math.round((tick * step - from) / perPixel);
        const text = formatOffset(tick * step, step);
        context.fillRect(x, 3, 1, AXIS_HEIGHT - 3);
        if (x + 4 + context.measureText(text).width > GUTTER + width) break;
        context.fillText(text, x + 4, AXIS_HEIGHT / 2);
    }
}
