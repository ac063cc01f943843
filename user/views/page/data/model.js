/**
 * Everything that the page knows, fixed once it has loaded. A profile and its base share the
 * tables of functions, frames, stacks and labels.
 */
import { formatValue, isTime, unitSize } from "views/page/common/format.js";
import { ListInterner, Lists } from "views/page/data/interner.js";
import { shortImportPaths } from "views/page/data/names.js";

/**
 * @typedef {object} Place
 * @property {string} kind
 * @property {string} tier how a runtime ran it, if it says
 * @property {boolean} inlined
 * @property {string} binary
 * @property {string} file
 * @property {number} line
 * @property {number} startLine
 *
 * @typedef {Place & {function: number}} Frame
 * @typedef {Place & {name: string}} NamedPlace
 * @typedef {{key: string, value: string, number: number, text: string, frame: number}} Label
 * @typedef {{name: string, unit: string, title: string}} ValueType
 *
 * @typedef {object} Recording one pprof file. Its lists have an item for each sample.
 * @property {ValueType[]} types
 * @property {string} defaultType
 * @property {number} period
 * @property {string} periodUnit
 * @property {number} start Unix nanoseconds
 * @property {number} duration
 * @property {string} binary
 * @property {string[]} comments
 * @property {number[]} stacks
 * @property {number[]} labelSets
 * @property {number[]} values one for each type, sample after sample
 * @property {number[]} times nanoseconds from the start, or NaN
 * @property {number[]} lengths nanoseconds
 */

export const WAIT_LENGTH = "wait_length";
const KERNEL_MARK = "_[k]";
const NOWHERE = {
    kind: "note",
    tier: "",
    inlined: false,
    binary: "",
    file: "",
    line: 0,
    startLine: 0,
};

export class Model {
    /** @param {string[][]} functions each one's name, and its qualifier if it has one */
    constructor(functions) {
        /** @type {NamedPlace[]} each function's name, and where it is */
        this.homes = functions.map((texts) => homeAt(NOWHERE, texts[0]));
        /** @type {string[]} what tells each function from others of its name, if there are any */
        this.qualifiers = functions.map(([, qualifier = ""]) => qualifier);
        /** @type {string[]} each function's name, with no more of a Go import path than it needs */
        this.shortNames = [];
        /** @type {string[]} what stands for each function in the URL */
        this.keys = [];
        /** @type {Map<string, number>} by key */
        this.functionIds = new Map();
        /** @type {Frame[]} */
        this.frames = [];
        /** The function of each frame. */
        this.frameFunctions = new Int32Array();
        /** Lists of frames, root first. Two may read the same. */
        this.stacks = new Lists();
        /** @type {Label[]} */
        this.labels = [];
        /** @type {Map<string, Map<string, number>>} by key, then by value */
        this.labelIds = new Map();
        this.labelSets = new ListInterner();
        /** @type {Map<string, number>} for each key, the frame that stands for lacking it */
        this.unlabelled = new Map();
        /** @type {Recording[]} the profile, then its base if it has one */
        this.recordings = [];
        /** @type {ValueType[]} those that every recording has */
        this.types = [];
        /** @type {Map<string, Map<number, string>>} by file, then by line */
        this.sources = new Map();
        /** @type {import("views/page/tables/instructions.js").Routine[]} */
        this.routines = [];
        /** Nanoseconds that the timeline covers, or 0 when there is none. */
        this.span = 0;
        /** @type {Set<string>} those of its frames */
        this.kinds = new Set();
    }

    get isDiff() {
        return this.recordings.length > 1;
    }

    get defaultType() {
        return this.findType(this.recordings[0].defaultType) ?? this.types[this.types.length - 1];
    }

    /** @param {string} name */
    findType(name) {
        return this.types.find((type) => type.name === name);
    }

    /** @param {Frame} frame */
    addFrame(frame) {
        const home = this.homes[frame.function];
        if (home.kind === "note" || distanceFromStart(frame) < distanceFromStart(home)) {
            this.homes[frame.function] = homeAt(frame, home.name);
        }
        this.kinds.add(frame.kind);
        this.frames.push(frame);
    }

    /**
     * Adds a frame that is no code, and is in no stack.
     * @param {string} name
     */
    addNote(name) {
        const id = this.homes.push(homeAt(NOWHERE, name)) - 1;
        this.qualifiers.push("");
        return this.frames.push({ function: id, ...NOWHERE }) - 1;
    }

    /**
     * A label has a frame too, which stands for it when the flame graph is split by its key.
     * @param {string} key
     * @param {string | number} content
     * @param {string} unit
     */
    addLabel(key, content, unit) {
        /** @type {Map<string, number>} */
        const ids = this.labelIds.get(key) ?? new Map();
        this.labelIds.set(key, ids);
        const value = String(content);
        let id = ids.get(value);
        if (id === undefined) {
            const number = typeof content === "number" ? content : NaN;
            const shownUnit = key === WAIT_LENGTH ? "nanoseconds" : key === "bytes" ? key : unit;
            const isAmount = shownUnit === "bytes" || isTime(shownUnit);
            const text = isAmount && !isNaN(number) ? formatValue(number, shownUnit) : value;
            const frame = this.addNote(`${key}: ${text}`);
            id = this.labels.push({ key, value, number, text, frame }) - 1;
            ids.set(value, id);
        }
        return id;
    }

    /**
     * @param {number} labelSet
     * @param {string} key
     * @returns {Label | undefined}
     */
    findLabel(labelSet, key) {
        for (const id of this.labelSets.get(labelSet)) {
            if (this.labels[id].key === key) return this.labels[id];
        }
        return undefined;
    }

    /** @param {string} key a kernel function's plain name will do, unless user code has it too */
    findFunction(key) {
        return this.functionIds.get(key) ?? this.functionIds.get(key + KERNEL_MARK);
    }

    /**
     * A function's name, told from any other of that name.
     * @param {number} id
     * @param {string} name a shorter form of it
     */
    title(id, name = this.homes[id].name) {
        return this.qualifiers[id] ? `${name} (${this.qualifiers[id]})` : name;
    }

    /** @param {number} at an index of `stacks.items` */
    functionAt(at) {
        return this.frameFunctions[this.stacks.items[at]];
    }

    /** @param {Recording[]} recordings */
    finish(recordings) {
        this.recordings = recordings;
        this.types = recordings[0].types.filter(({ name }) =>
            recordings.every(({ types }) => types.some((type) => type.name === name)),
        );
        if (recordings.map(measureTimes).every(Boolean)) {
            this.span = Math.max(...recordings.map(({ duration }) => duration));
        }
        for (const key of this.labelIds.keys()) {
            this.unlabelled.set(key, this.addNote(`no ${key}`));
        }
        this.frameFunctions = Int32Array.from(this.frames, (frame) => frame.function);
        this.nameFunctions();
    }

    nameFunctions() {
        const { homes } = this;
        this.shortNames = shortImportPaths(homes.map(({ name }) => name));
        this.keys = homes.map(({ name, kind }, id) => {
            const plain = kind === "kernel" ? name + KERNEL_MARK : name;
            const title = this.title(id, plain);
            const key = this.functionIds.has(title) ? `${title} #${id}` : title;
            this.functionIds.set(key, id);
            if (!this.functionIds.has(plain)) this.functionIds.set(plain, id);
            return key;
        });
    }
}

/**
 * Spreading would be shorter, but is slow for tens of thousands of functions.
 * @param {Place} place
 * @param {string} name
 * @returns {NamedPlace}
 */
function homeAt({ kind, tier, inlined, binary, file, line, startLine }, name) {
    return { name, kind, tier, inlined, binary, file, line, startLine };
}

/**
 * A function's own file is that of the line nearest to its start: others may be included text.
 * @param {Place} place
 */
function distanceFromStart({ file, line, startLine }) {
    return !file ? Infinity : line >= startLine ? line - startLine : Number.MAX_VALUE;
}

/**
 * Makes times relative to the start, and gives each sample its length.
 * @param {Recording} recording
 * @returns {boolean} whether any sample has a time
 */
function measureTimes(recording) {
    const { types, values, times, period, periodUnit } = recording;
    const column = types.findIndex(({ unit }) => isTime(unit));
    const size = column < 0 ? 0 : unitSize(types[column].unit);
    const fallback = isTime(periodUnit) ? period * unitSize(periodUnit) : 0;
    let [first, last] = [Infinity, -Infinity];
    recording.lengths = times.map((time, sample) => {
        const length = Math.max(1, size ? size * values[sample * types.length + column] : fallback);
        if (time < first) first = time;
        if (time + length > last) last = time + length;
        return length;
    });
    if (first === Infinity) return false;
    const start = Math.min(recording.start || first, first);
    recording.duration = Math.max(last - start, recording.start + recording.duration - start, 1e3);
    recording.start = start;
    recording.times = times.map((time) => time - start);
    return true;
}
