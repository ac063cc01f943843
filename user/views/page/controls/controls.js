/** The buttons and menus. A button's `data-action` and a key of the page name the same actions. */
import { fill, find, findAs } from "views/page/common/dom.js";
import { explainType } from "views/page/data/glossary.js";
import { isRuntime, KINDS } from "views/page/data/kinds.js";
import { tellingKeys } from "views/page/data/labels.js";
import { flameLegend } from "views/page/graph/legend.js";

/** @import { Scene } from "views/page/scene/scene.js" */
/** @typedef {{run: () => void, key?: string, pressed?: boolean, disabled?: boolean}} Action */

/**
 * @param {Scene} scene
 * @param {() => void} save
 * @returns {Record<string, Action>}
 */
function listActions(scene, save) {
    const { model, state, store, picked, zoomed, tree } = scene;
    const change = (/** @type {Partial<typeof state>} */ choices) => () => store.go(choices);
    /** @type {(name: "layout" | "timeline" | "detail", value: string, key?: string) => Action} */
    const choice = (name, value, key) => ({
        run: change({ [name]: value }),
        pressed: state[name] === value,
        key,
    });
    /** @type {(value: string) => Action} */
    const side = (value) => ({
        run: change({ side: value, zoom: "" }),
        pressed: state.side === value,
    });
    const name = picked === undefined ? "" : model.keys[picked];
    const isFocused = scene.focus === picked;
    const isWindowed = state.window.length > 0;
    const showsMore =
        isWindowed && (!state.range.length || String(state.window) === String(state.range));
    return {
        save: { key: "s", run: save },
        help: { key: "?", run: () => findAs("help", HTMLDialogElement).showModal() },
        find: { key: "/", run: () => findAs("search", HTMLInputElement).select() },
        theme: { key: "t", run: change({ theme: scene.theme === "dark" ? "light" : "dark" }) },
        invert: {
            key: "i",
            run: change({ inverted: !state.inverted, zoom: "" }),
            pressed: state.inverted,
        },
        out: {
            key: "Backspace",
            run: () => store.go({ zoom: tree.pathTo(zoomed.parent ?? zoomed) }),
        },
        unzoom: { key: "0", run: change({ zoom: "" }), disabled: !zoomed.parent },
        focus: {
            key: "f",
            run: change({ focus: isFocused ? "" : name, pick: name, zoom: "" }),
            pressed: isFocused,
        },
        kernel: { key: "k", run: change({ noKernel: !state.noKernel }), pressed: state.noKernel },
        runtime: {
            key: "r",
            run: change({ noRuntime: !state.noRuntime, zoom: "" }),
            pressed: state.noRuntime,
        },
        waiter: side("waiter"),
        joined: side("joined"),
        waker: side("waker"),
        scale: { run: change({ scaled: !state.scaled }), pressed: state.scaled },
        window: {
            key: "z",
            run: change({ window: showsMore ? [] : state.range }),
            pressed: showsMore,
            disabled: !state.range.length && !isWindowed,
        },
        undo: { key: "Escape", run: () => store.go(widen(scene)) },
        both: choice("layout", "both", "1"),
        flame: choice("layout", "flame", "2"),
        functions: choice("layout", "functions", "3"),
        lanes: choice("timeline", "lanes", "l"),
        heat: choice("timeline", "heat", "h"),
        lines: choice("detail", "lines"),
        calls: choice("detail", "calls"),
        instructions: {
            run: change({ instructions: !state.instructions, detail: "lines" }),
            pressed: state.instructions,
        },
        fold: choice("timeline", "none"),
    };
}

/**
 * Takes back one thing that narrows the view, the smallest first.
 * @param {Scene} scene
 */
function widen({ state, zoomed }) {
    if (zoomed.parent) return { zoom: "" };
    if (state.search) return { search: "" };
    if (state.focus) return { focus: "" };
    if (state.range.length || state.window.length) return { range: [], window: [] };
    return { labels: state.labels.slice(0, -1) };
}

export class Controls {
    /**
     * @param {Scene} scene
     * @param {() => void} save
     */
    constructor(scene, save) {
        const { model, store } = scene;
        this.scene = scene;
        this.save = save;
        this.buttons = [...document.querySelectorAll("button")].filter((it) => it.dataset.action);
        for (const node of this.buttons) {
            node.addEventListener("click", () => this.actions[node.dataset.action ?? ""].run());
        }
        addEventListener("keydown", (event) => this.press(event));

        this.search = findAs("search", HTMLInputElement);
        this.search.addEventListener("input", () => store.adjust({ search: this.search.value }));
        this.search.addEventListener("blur", () => store.endStep());
        this.types = findAs("type", HTMLSelectElement);
        fill(this.types, ...model.types.map(({ name }) => new Option(explainType(name), name)));
        this.types.addEventListener("change", () => store.go({ type: this.types.value }));
        this.split = findAs("split", HTMLSelectElement);
        this.split.append(...tellingKeys(model).map((key) => new Option(key, key)));
        this.split.addEventListener("change", () =>
            store.go({ split: this.split.value, zoom: "" }),
        );

        find("split-choice").hidden = this.split.length < 2;
        const { kinds } = model;
        find("kernel").hidden = !kinds.has("kernel");
        const languages = [...kinds].filter((kind) => kind === "go" || isRuntime(kind));
        find("runtime").hidden = !languages.length;
        if (languages.length === 1 && !kinds.has("go")) {
            find("runtime").textContent = `Only ${KINDS.get(languages[0])?.title}`;
        }
        find("sides").hidden = !kinds.has("waker");
        find("scale").hidden = !model.isDiff;
        fill(find("legend"), ...flameLegend(model));
    }

    get actions() {
        return listActions(this.scene, this.save);
    }

    render() {
        const { actions } = this;
        const { state, selection } = this.scene;
        for (const node of this.buttons) {
            const { pressed, disabled = false } = actions[node.dataset.action ?? ""];
            if (pressed !== undefined) node.ariaPressed = String(pressed);
            node.disabled = disabled;
        }
        if (this.search.value !== state.search) this.search.value = state.search;
        this.types.value = selection.type.name;
        this.split.value = state.split;
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { target, key } = event;
        if (event.ctrlKey || event.altKey || event.metaKey) return;
        if (findAs("help", HTMLDialogElement).open) return;
        if (target === this.search) {
            if (key === "Escape") this.scene.store.go({ search: "" });
            if (key === "Escape" || key === "Enter") this.search.blur();
            return;
        }
        const action = Object.values(this.actions).find((candidate) => candidate.key === key);
        if (action) {
            event.preventDefault();
            action.run();
        } else if (key.startsWith("Arrow") && target === document.body) {
            find(this.scene.state.layout === "functions" ? "functions" : "flame").focus();
        }
    }
}
