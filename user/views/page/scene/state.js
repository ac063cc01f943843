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
    noRuntime: false,
    /** Whose frames a wait shows: "waiter", "waker" or "joined". */
    side: "joined",
    layout: "both",
    timeline: "lanes",
    theme: "",
    /** What the details show when there is no room for all: "lines" or "calls". */
    detail: "lines",
    /** In place of the lines, for a function whose instructions the page has. */
    instructions: false,
    /** See panes.js. */
    timelineSize: "",
    lowerSize: "",
    tableSize: "",
    callsSize: "",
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

/**
 * @param {State} defaults
 * @returns {State}
 */
function readUrl(defaults) {
    const parameters = new URLSearchParams(location.hash.slice(1));
    /** @type {Record<string, unknown>} */
    const given = {};
    for (const [name, fallback] of Object.entries(defaults)) {
        const text = parameters.get(name);
        if (text === null) continue;
        if (Array.isArray(fallback)) given[name] = parseRange(text);
        else given[name] = typeof fallback === "boolean" ? text === "1" : text;
    }
    given.labels = [...parameters]
        .filter(([name]) => name.startsWith(LABEL_PREFIX))
        .map(([name, value]) => [name.slice(LABEL_PREFIX.length), value]);
    return { ...defaults, ...given };
}

/**
 * @param {State} state
 * @param {State} defaults
 */
function formatUrl({ labels, ...rest }, defaults) {
    const parameters = new URLSearchParams(labels.map(([key, text]) => [LABEL_PREFIX + key, text]));
    const usual = new Map(Object.entries(defaults));
    for (const [name, value] of Object.entries(rest)) {
        if (String(value) === String(usual.get(name))) continue;
        if (Array.isArray(value)) parameters.set(name, value.join("_"));
        else parameters.set(name, String(typeof value === "boolean" ? Number(value) : value));
    }
    return `#${parameters}`;
}

export class Store {
    /** @param {Partial<State>} first choices that suit this profile, unless the URL has others */
    constructor(first) {
        this.defaults = { ...DEFAULTS, ...first };
        this.state = readUrl(this.defaults);
        /** What the history's last step changed, for as long as more of the same may join it. */
        this.openStep = "";
        this.onChange = () => {};
        addEventListener("popstate", () => {
            this.state = readUrl(this.defaults);
            this.endStep();
            this.onChange();
        });
    }

    /**
     * Makes a change that Back undoes.
     * @param {Partial<State>} change
     */
    go(change) {
        this.endStep();
        this.adjust(change);
        this.endStep();
    }

    /**
     * Makes one of a run of changes that Back undoes together, such as the letters of a word.
     * @param {Partial<State>} change
     */
    adjust(change) {
        const before = formatUrl(this.state, this.defaults);
        this.state = { ...this.state, ...change };
        this.onChange();
        const url = formatUrl(this.state, this.defaults);
        if (url === before) return;
        const step = String(Object.keys(change));
        // Last, because Safari throws when a held key calls these too often.
        if (step === this.openStep) history.replaceState(null, "", url);
        else history.pushState(null, "", url);
        this.openStep = step;
    }

    endStep() {
        this.openStep = "";
    }

    /**
     * Each press of a key is a step, however long it is held.
     * @param {KeyboardEvent} event
     * @param {Partial<State>} change
     */
    press(event, change) {
        if (!event.repeat) this.endStep();
        this.adjust(change);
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
