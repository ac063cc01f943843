/** What the drawn views share: sharp canvases, the theme's colours, and text that fits. */
import { element } from "views/page/common/dom.js";

/** @type {Map<string, string>} */
const resolvedColours = new Map();
const probe = element("meta");

/**
 * A canvas cannot read CSS variables, so this has the browser work a colour out.
 * @param {string} expression any CSS colour
 */
export function resolveColour(expression) {
    let resolved = resolvedColours.get(expression);
    if (!resolved) {
        // It stays, since adding an element has the browser match the page's styles again.
        if (!probe.isConnected) document.head.append(probe);
        probe.style.color = expression;
        resolved = getComputedStyle(probe).color;
        resolvedColours.set(expression, resolved);
    }
    return resolved;
}

/** @param {string} name a variable of theme.css */
export function colour(name) {
    return resolveColour(`var(--${name})`);
}

/**
 * @param {string} name
 * @param {number} percent how much of it
 * @param {string} other
 */
export function mixedColour(name, percent, other) {
    return resolveColour(
        `color-mix(in srgb, var(--${name}) ${Math.round(percent)}%, var(--${other}))`,
    );
}

/** For when the theme has changed. */
export function forgetColours() {
    resolvedColours.clear();
}

export const FONT = "12px system-ui, sans-serif";

/**
 * Sizes and clears a canvas, for drawing in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== across) canvas.width = across;
    if (canvas.height !== down) canvas.height = down;
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const context = canvas.getContext("2d");
    if (!context) throw new Error("this browser cannot draw on a canvas");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = FONT;
    context.textBaseline = "middle";
    return context;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 */
export function fitText(context, text, width) {
    const whole = context.measureText(text).width;
    if (whole <= width) return text;
    for (let length = Math.floor((text.length * width) / whole); length > 1; length--) {
        const cut = `${text.slice(0, length)}…`;
        if (context.measureText(cut).width <= width) return cut;
    }
    return "";
}

/**
 * @param {HTMLElement} node
 * @param {MouseEvent} event
 */
export function pointerIn(node, event) {
    const { left, top } = node.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
}
