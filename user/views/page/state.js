/** What the user has chosen. It lives in the URL's fragment, so that links and Back work. */

const DEFAULTS = {
    type: "",
    /** @type {[key: string, value: string][]} */
    labels: [],
    /** @type {number[]} none, or from and to, in seconds */
    range: [],
    /** @type {number[]} the part of the recording that the timeline shows */
    window: [],
    search: "",
    /** The path to the zoomed frame. */
    zoom: "",
    inverted: false,
    focus: "",
    split: "",
    pick: "",
    sort: "",
    ascending: false,
    scaled: false,
    noKernel: false,
    layout: "both",
    timeline: "lanes",
    theme: "",
};
const LABEL_PREFIX = "label.";

/** @typedef {typeof DEFAULTS} State */

/**
 * @param {string} text
 * @returns {number[]}
 */
function parseRange(text) {
    const range = text.split("_").map(Number);
    return range.length === 2 && range.every(isFinite) && range[0] < range[1] ? range : [];
}

/** @returns {State} */
function readUrl() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    /** @type {Record<string, unknown>} */
    const given = {};
    for (const [name, fallback] of Object.entries(DEFAULTS)) {
        const text = parameters.get(name);
        if (text === null) continue;
        if (Array.isArray(fallback)) given[name] = parseRange(text);
        else given[name] = typeof fallback === "boolean" ? text === "1" : text;
    }
    given.labels = [...parameters]
        .filter(([name]) => name.startsWith(LABEL_PREFIX))
        .map(([name, value]) => [name.slice(LABEL_PREFIX.length), value]);
    return { ...DEFAULTS, ...given };
}

/** @param {State} state */
function formatUrl({ labels, ...rest }) {
    const parameters = new URLSearchParams(labels.map(([key, text]) => [LABEL_PREFIX + key, text]));
    const defaults = new Map(Object.entries(DEFAULTS));
    for (const [name, value] of Object.entries(rest)) {
        if (String(value) === String(defaults.get(name))) continue;
        if (Array.isArray(value)) parameters.set(name, value.join("_"));
        else parameters.set(name, value === true ? "1" : String(value));
    }
    return `#${parameters}`;
}

export class Store {
    constructor() {
        this.state = readUrl();
        this.onChange = () => {};
        addEventListener("popstate", () => {
            this.state = readUrl();
            this.onChange();
        });
    }

    /**
     * Makes a change that Back undoes.
     * @param {Partial<State>} change
     */
    go(change) {
        const url = formatUrl({ ...this.state, ...change });
        if (url !== formatUrl(this.state)) history.pushState(null, "", url);
        this.state = { ...this.state, ...change };
        this.onChange();
    }

    /**
     * Makes a change too small for the history, such as a keystroke.
     * @param {Partial<State>} change
     */
    adjust(change) {
        this.state = { ...this.state, ...change };
        this.onChange();
        // Last, because Safari throws when a held key calls this too often.
        history.replaceState(null, "", formatUrl(this.state));
    }

    /** @param {string} key */
    filterOn(key) {
        return this.state.labels.find(([other]) => other === key)?.[1];
    }

    /**
     * @param {string} key
     * @param {string | undefined} value
     */
    setFilter(key, value) {
        const labels = this.state.labels.filter(([other]) => other !== key);
        this.go({ labels: value === undefined ? labels : [...labels, [key, value]] });
    }

    /**
     * @param {string} key
     * @param {string} value
     */
    toggleFilter(key, value) {
        this.setFilter(key, this.filterOn(key) === value ? undefined : value);
    }
}
