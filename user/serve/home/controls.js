/** What the page's buttons have in common. */
import { button, element, find, refill } from "views/page/common/dom.js";

/** @type {Map<string, string>} */
const drawn = new Map();

/**
 * A button that is replaced while it is being pressed loses the click, so this leaves a container
 * alone until what it shows has changed.
 * @param {string} id
 * @param {unknown} content
 * @param {() => import("views/page/common/dom.js").Child[]} makeChildren
 */
export function refillOnChange(id, content, makeChildren) {
    const text = JSON.stringify(content);
    if (drawn.get(id) === text) return;
    drawn.set(id, text);
    refill(find(id), ...makeChildren());
}

/**
 * @param {boolean} isPressed
 * @param {() => void} action
 * @param {import("views/page/common/dom.js").Child[]} children
 */
export function toggle(isPressed, action, ...children) {
    return Object.assign(button("", action, ...children), { ariaPressed: String(isPressed) });
}

/**
 * @param {string} text
 * @param {string} href
 * @param {string} className
 */
export function link(text, href, className = "") {
    return Object.assign(element("a", `button ${className}`, text), { href, target: "_blank" });
}

/** Buttons make way for others as they act, and a second click or a held key would hit those. */
export function ignoreRepeatedPresses() {
    const ignore = (/** @type {Event} */ event) => {
        if (!(event.target instanceof Element && event.target.closest("button, a"))) return;
        event.preventDefault();
        event.stopPropagation();
    };
    addEventListener("click", (event) => event.detail > 1 && ignore(event), true);
    addEventListener(
        "keydown",
        (event) => event.repeat && event.key === "Enter" && ignore(event),
        true,
    );
}
