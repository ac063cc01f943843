/** What the colours mean. */
import { element } from "views/page/dom.js";

/** @import { Frame, Model } from "views/page/model.js" */

const KIND_NAMES = new Map([
    ["native", "native"],
    ["go", "Go"],
    ["jit", "JIT"],
    ["kernel", "kernel"],
    ["incomplete", "incomplete"],
]);

/** @param {Frame} frame */
export function describePlace({ kind, inlined, binary }) {
    const name = (KIND_NAMES.get(kind) ?? "") + (inlined ? ", inlined" : "");
    return [name, binary === "[kernel]" ? "" : binary];
}

/** @param {string} colourName a variable of theme.css */
export function swatch(colourName) {
    const node = element("i", "swatch");
    node.style.background = `var(--${colourName})`;
    return node;
}

/**
 * @param {string} colourName
 * @param {string} text
 */
export function legendItem(colourName, text) {
    return element("span", "", swatch(colourName), text);
}

/** @param {Model} model */
export function flameLegend({ frames, isDiff }) {
    if (isDiff) return [legendItem("less", "less than the base"), legendItem("more", "more")];
    const kinds = new Set(frames.map(({ kind }) => kind));
    const items = [...KIND_NAMES]
        .filter(([kind]) => kinds.has(kind))
        .map(([kind, name]) => legendItem(`frame-${kind}`, name));
    const inlined = frames.find((frame) => frame.inlined);
    if (!inlined) return items;
    const pale = swatch(`frame-${inlined.kind}`);
    pale.style.opacity = "0.5";
    return [...items, element("em", "", pale, "inlined")];
}
