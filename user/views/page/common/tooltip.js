/** The one box that follows the pointer. */
import { element, fill, find } from "views/page/common/dom.js";

const GAP = 14;

/**
 * @param {MouseEvent} event
 * @param {string[]} lines the first is the title; with none, there is no tooltip
 */
export function showTooltip(event, lines) {
    const tooltip = find("tooltip");
    fill(tooltip, ...lines.map((line) => element("div", "", line)));
    tooltip.hidden = !lines.length;
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const left = Math.max(0, Math.min(event.clientX + GAP, innerWidth - width - GAP));
    const fitsBelow = event.clientY + GAP + height < innerHeight;
    const top = fitsBelow ? event.clientY + GAP : event.clientY - GAP - height;
    tooltip.style.translate = `${left}px ${Math.max(0, top)}px`;
}

export function hideTooltip() {
    find("tooltip").hidden = true;
}
