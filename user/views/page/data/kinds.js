/** The kinds of frame, as profile/frame_kind.c names them, in the legend's order. */

/**
 * @typedef {object} Kind
 * @property {string} title
 * @property {string} light
 * @property {string} dark
 * @property {boolean} [isRuntime]
 * @property {string} [notePrefix] for a kind that is no code: how its frames' names start
 */

/** @type {Map<string, Kind>} */
export const KINDS = new Map([
    ["native", { title: "native", light: "#f7b253", dark: "#a8621b" }],
    ["go", { title: "Go", light: "#5ccbe3", dark: "#14788f" }],
    ["python", { title: "Python", light: "#7eaefa", dark: "#2762c4", isRuntime: true }],
    ["ruby", { title: "Ruby", light: "#f9a8c9", dark: "#a83368", isRuntime: true }],
    ["php", { title: "PHP", light: "#94a5b4", dark: "#5c7080", isRuntime: true }],
    ["perl", { title: "Perl", light: "#c4a484", dark: "#73563f", isRuntime: true }],
    ["java", { title: "Java", light: "#4fd1a8", dark: "#0b7558", isRuntime: true }],
    ["javascript", { title: "JavaScript", light: "#e0df4a", dark: "#7a770a", isRuntime: true }],
    ["jit", { title: "JIT", light: "#8fd36f", dark: "#3f7f2b" }],
    ["kernel", { title: "kernel", light: "#b3a4f5", dark: "#6553bd" }],
    ["waker", { title: "woken by", light: "#6fdc8c", dark: "#1c7c3a", notePrefix: "[woken by " }],
    [
        "incomplete",
        { title: "incomplete", light: "#f28b82", dark: "#b03a34", notePrefix: "[incomplete: " },
    ],
]);

/** @param {string} kind */
export function isRuntime(kind) {
    return !!KINDS.get(kind)?.isRuntime;
}

/**
 * A frame's kind, unless its name marks it as a note of a kind of its own.
 * @param {string} name
 * @param {string} kind
 */
export function kindOf(name, kind) {
    if (name[0] !== "[") return kind;
    return (
        [...KINDS].find(([, { notePrefix }]) => notePrefix && name.startsWith(notePrefix))?.[0] ??
        kind
    );
}

/** @param {string} name a Go function's */
export function isGoRuntime(name) {
    return /^(runtime\.|internal\/|\w+\.runtime_)/.test(name);
}

/** Adds `--frame-KIND` to the variables of theme.css. */
export function defineKindColours() {
    const { style } = document.documentElement;
    for (const [kind, { light, dark }] of KINDS) {
        style.setProperty(`--frame-${kind}`, `light-dark(${light}, ${dark})`);
    }
}
