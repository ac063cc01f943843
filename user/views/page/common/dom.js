/** Builds elements. Strings always become text nodes: nothing here parses markup. */

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className = "", ...children) {
    const node = document.createElement(tag);
    if (className) node.className = className;
    fill(node, ...children);
    return node;
}

/**
 * @param {Element} node
 * @param {Child[]} children
 */
export function fill(node, ...children) {
    node.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(className, action, ...children) {
    const node = element("button", className, ...children);
    node.addEventListener("click", action);
    return node;
}

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function findAs(id, type) {
    const node = document.getElementById(id);
    if (!(node instanceof type)) throw new Error(`the page has no #${id}`);
    return node;
}

/** @param {string} id */
export function find(id) {
    return findAs(id, HTMLElement);
}

/**
 * Draws a bar behind an element's text.
 * @template {HTMLElement} Type
 * @param {Type} node
 * @param {number} share from 0 to 1, or negative for a decrease
 */
export function withBar(node, share) {
    node.classList.add("bar");
    node.classList.toggle("negative", share < 0);
    node.style.setProperty("--share", `${100 * Math.min(1, Math.abs(share) || 0)}%`);
    return node;
}

/**
 * Replaces a container's children, and keeps the keyboard's focus at the same position.
 * @param {HTMLElement} container
 * @param {Child[]} children
 */
export function refill(container, ...children) {
    const controls = () => [...container.querySelectorAll("button, select")];
    const position = controls().findIndex((control) => control === document.activeElement);
    fill(container, ...children);
    if (position < 0) return;
    const next = controls()[position] ?? controls()[0];
    if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}
