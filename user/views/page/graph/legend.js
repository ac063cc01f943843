/** What the colours mean. */
import { element } from "views/page/common/dom.js";
import { KINDS } from "views/page/data/kinds.js";

/** @import { Frame, Model } from "views/page/data/model.js" */
/** @import { Cost, Selection } from "views/page/scene/selection.js" */

/** @param {Frame} frame */
export function describePlace({ kind, inlined, binary }) {
    const name = (KINDS.get(kind)?.title ?? "") + (inlined ? ", inlined" : "");
    return [name, binary === "[kernel]" ? "" : binary];
}

/**
 * @param {Selection} selection
 * @param {Iterable<[tier: string, cost: Cost]>} tiers
 */
export function describeTiers(selection, tiers) {
    return [...tiers]
        .sort((left, right) => right[1].size - left[1].size)
        .map(
            ([tier, cost]) =>
                `${tier[0].toUpperCase()}${tier.slice(1)} ${selection.describe(cost)}`,
        );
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
export function flameLegend({ frames, kinds, isDiff }) {
    if (isDiff) return [legendItem("less", "less than the base"), legendItem("more", "more")];
    const items = [...KINDS]
        .filter(([kind]) => kinds.has(kind))
        .map(([kind, { title }]) => legendItem(`frame-${kind}`, title));
    const inlined = frames.find((frame) => frame.inlined);
    if (!inlined) return items;
    const pale = swatch(`frame-${inlined.kind}`);
    pale.style.opacity = "0.5";
    return [...items, element("em", "", pale, "inlined")];
}
