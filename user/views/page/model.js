/**
 * Everything that the page knows, fixed once it has loaded. A profile and its base share the
 * tables of functions, frames, stacks and labels. As in pprof, a function is its name, except that
 * the kernel's are kept apart, as in views/frames.h.
 */
import { formatValue, isTime, unitSize } from "views/page/format.js";
import { ListInterner } from "views/page/interner.js";

/**
 * @typedef {object} Place
 * @property {string} kind
 * @property {boolean} inlined
 * @property {string} binary
 * @property {string} file
 * @property {number} line
 * @property {number} startLine
 *
 * @typedef {Place & {function: number}} Frame
 * @typedef {{key: string, value: string, number: number, text: string, frame: number}} Label
 * @typedef {{name: string, unit: string}} ValueType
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
const NOWHERE = { kind: "note", inlined: false, binary: "", file: "", line: 0, startLine: 0 };

export class Model {
    constructor() {
        /** @type {string[]} */
        this.names = [];
        /** @type {string[]} what stands for each function in the URL */
        this.keys = [];
        /** @type {Map<string, number>} by key */
        this.functionIds = new Map();
        /** @type {Frame[]} */
        this.frames = [];
        /** @type {Map<string, number>} */
        this.frameIds = new Map();
        /** @type {number[]} each function's first frame */
        this.firstFrames = [];
        /** Lists of frames, root first. */
        this.stacks = new ListInterner();
        /** The function of each item of `stacks`. */
        this.stackFunctions = new Int32Array();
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
        /** Nanoseconds that the timeline covers, or 0 when there is none. */
        this.span = 0;
    }

    get isDiff() {
        return this.recordings.length > 1;
    }

    /**
     * @param {string} name
     * @param {Place} place
     */
    addFrame(name, place) {
        const functionKey = place.kind === "kernel" ? name + KERNEL_MARK : name;
        let id = this.functionIds.get(functionKey);
        if (id === undefined) {
            id = this.names.push(name) - 1;
            this.keys.push(functionKey);
            this.functionIds.set(functionKey, id);
        }
        const key = `${id} ${place.kind} ${place.inlined} ${place.line} ${place.file}`;
        let frame = this.frameIds.get(key);
        if (frame === undefined) {
            frame = this.frames.push({ function: id, ...place }) - 1;
            this.frameIds.set(key, frame);
            this.firstFrames[id] ??= frame;
        }
        return frame;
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
            const frame = this.addFrame(`${key}: ${text}`, NOWHERE);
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

    /** @param {number} id a function */
    frameOf(id) {
        return this.frames[this.firstFrames[id]];
    }

    /**
     * Where a stack ends in `stacks.items`. One that is all kernel keeps its frames regardless.
     * @param {number} stack
     * @param {boolean} noKernel
     */
    endOf(stack, noKernel) {
        const { items, starts } = this.stacks;
        let end = starts[stack + 1];
        while (noKernel && end > starts[stack] && this.frames[items[end - 1]].kind === "kernel")
            end--;
        return end > starts[stack] ? end : starts[stack + 1];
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
            this.unlabelled.set(key, this.addFrame(`no ${key}`, NOWHERE));
        }
        const functions = Int32Array.from(this.frames, (frame) => frame.function);
        const { items, used } = this.stacks;
        const stackFunctions = new Int32Array(used);
        for (let at = 0; at < used; at++) stackFunctions[at] = functions[items[at]];
        this.stackFunctions = stackFunctions;
    }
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
