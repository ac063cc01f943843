/** Adds the samples of a pprof file to the model. */
import { printable } from "views/page/common/format.js";
import { isRuntime, kindOf } from "views/page/data/kinds.js";
import { Message } from "views/page/data/protobuf.js";

/** @import { Model, Recording } from "views/page/data/model.js" */

/**
 * What html.c adds to a pprof file, so that frames have the same names and kinds as in the other
 * views. A file is an index of the pprof file's strings.
 * @typedef {[function: number, file: number, line: number, startLine: number]} NamedFrame
 * @typedef {object} Naming
 * @property {[kind: string, tier: string, binary: string, ...frames: NamedFrame[]][]} locations
 * @property {[file: number, line: number, text: string][]} sources
 * @property {import("views/page/tables/instructions.js").WrittenRoutine[]} routines
 */

const PROFILE = {
    sampleType: 1,
    sample: 2,
    mapping: 3,
    string: 6,
    time: 9,
    duration: 10,
    periodType: 11,
    period: 12,
    comment: 13,
    defaultSampleType: 14,
};
const SAMPLE = { location: 1, value: 2, label: 3 };
const TIMESTAMP_LABEL = "timestamp";

/** @param {string} line */
function sourceLine(line) {
    return line.split("\t").map(printable).join("\t");
}

class Reader {
    /**
     * @param {Model} model
     * @param {Uint8Array} bytes
     * @param {Naming} naming
     */
    constructor(model, bytes, naming) {
        this.model = model;
        /** @type {Message[][]} */
        this.messages = [];
        /** @type {number[][]} */
        this.numbers = [];
        this.split(new Message(bytes));

        this.decoder = new TextDecoder("utf-8", { ignoreBOM: true });
        /** @type {(string | undefined)[]} those that were needed */
        this.strings = this.all(PROFILE.string).map(() => undefined);
        this.firstFrames = this.addLocations(naming);
        /** @type {number[]} the locations of the sample that is being read */
        this.stack = [];
        /** The sample before it: its locations, root first, and how many frames lie before each. */
        this.previous = { depth: -1, locations: [0], offsets: [0] };
        /** @type {Map<number, number>[]} by key, then by value */
        this.labelIds = [];
    }

    /**
     * Fields come in any order, and refer to each other.
     * @param {Message} profile
     */
    split(profile) {
        for (let field; (field = profile.nextField());) {
            if (field <= PROFILE.string || field === PROFILE.periodType) {
                (this.messages[field] ??= []).push(profile.message());
            } else {
                profile.appendNumbers((this.numbers[field] ??= []));
            }
        }
    }

    /** @param {number} field */
    all(field) {
        return this.messages[field] ?? [];
    }

    /** @param {number} field */
    number(field) {
        return this.numbers[field]?.[0] ?? 0;
    }

    /** @param {number} index */
    string(index) {
        const { bytes, at, end } = this.messages[PROFILE.string][index];
        return (this.strings[index] ??= printable(this.decoder.decode(bytes.subarray(at, end))));
    }

    /** @param {number} field */
    valueTypes(field) {
        return this.all(field).map((message) => {
            const [, name, unit] = message.record();
            return { name: this.string(name), unit: this.string(unit), title: "" };
        });
    }

    /**
     * Adds each location's frames, innermost first, and returns where they start in the model's.
     * @param {Naming} naming
     */
    addLocations({ locations }) {
        const { model } = this;
        const starts = [model.frames.length];
        for (const [physical, tier, mapping, ...lines] of locations) {
            const binary = isRuntime(physical) ? "" : printable(mapping);
            lines.forEach(([id, path, line, startLine], index) => {
                const kind = kindOf(model.homes[id].name, physical);
                const inlined = index < lines.length - 1;
                const file = this.string(path);
                model.addFrame({
                    function: id,
                    kind,
                    tier,
                    inlined,
                    binary,
                    file,
                    line,
                    startLine,
                });
            });
            starts.push(model.frames.length);
        }
        return Int32Array.from(starts);
    }

    /** @param {Naming} naming */
    addSources({ sources }) {
        for (const [file, line, text] of sources) {
            const lines = this.model.sources.get(this.string(file)) ?? new Map();
            this.model.sources.set(this.string(file), lines.set(line, sourceLine(text)));
        }
    }

    /** @param {Naming} naming */
    addRoutines({ routines }) {
        const { firstFrames } = this;
        for (const { rows, locations } of routines) {
            const sites = locations.map(([id, index]) => ({
                inner: firstFrames[id],
                outer: firstFrames[id + 1] - 1,
                index,
            }));
            this.model.routines.push({ rows, sites });
        }
    }

    /** @param {number[]} record */
    labelId([, key, text, number, unit]) {
        const ids = (this.labelIds[2 * key + (text ? 1 : 0)] ??= new Map());
        let id = ids.get(text || number);
        if (id === undefined) {
            const value = text ? this.string(text) : number;
            id = this.model.addLabel(this.string(key), value, this.string(unit));
            ids.set(text || number, id);
        }
        return id;
    }

    /**
     * @param {Message} sample
     * @param {Recording} recording
     */
    readSample(sample, recording) {
        const { labelSets } = this.model;
        let time = NaN;
        let depth = 0;
        for (let field; (field = sample.nextField());) {
            if (field === SAMPLE.location) {
                depth = sample.smallNumbers(this.stack, depth);
            } else if (field === SAMPLE.value) {
                sample.appendNumbers(recording.values);
            } else {
                const label = sample.message().record();
                const [, key, text, number] = label;
                if (!text && this.string(key) === TIMESTAMP_LABEL) time = number;
                else labelSets.push(this.labelId(label));
            }
        }
        recording.stacks.push(this.addStack(depth));
        recording.labelSets.push(labelSets.finish());
        recording.times.push(time);
    }

    /**
     * html.c sorts the samples, so a stack starts as the one before it did, or is the same.
     * @param {number} depth
     */
    addStack(depth) {
        const { stack, previous, firstFrames } = this;
        const { locations, offsets } = previous;
        const { stacks } = this.model;
        const most = Math.min(depth, previous.depth);
        let shared = 0;
        while (shared < most && locations[shared] === stack[depth - 1 - shared]) shared++;
        if (shared === depth && depth === previous.depth) return stacks.count - 1;
        const start = stacks.used;
        const last = stacks.starts[stacks.count - 1];
        if (shared) stacks.copy(last, last + offsets[shared]);
        for (let index = shared; index < depth; index++) {
            const id = (locations[index] = stack[depth - 1 - index]);
            for (let frame = firstFrames[id] - 1; frame >= firstFrames[id - 1]; frame--) {
                stacks.push(frame);
            }
            offsets[index + 1] = stacks.used - start;
        }
        previous.depth = depth;
        return stacks.finish();
    }
}

/**
 * @param {Model} model
 * @param {Uint8Array} bytes
 * @param {Naming} naming
 * @returns {Recording}
 */
export function readPprof(model, bytes, naming) {
    const reader = new Reader(model, bytes, naming);
    const [, , , , , mainBinary = 0] = reader.all(PROFILE.mapping)[0]?.record() ?? [];
    reader.addSources(naming);
    reader.addRoutines(naming);
    // Growing copies millions of frames. Few take less than two bytes of the file.
    model.stacks.reserve(bytes.length >> 1);
    const recording = {
        types: reader.valueTypes(PROFILE.sampleType),
        defaultType: reader.string(reader.number(PROFILE.defaultSampleType)),
        period: reader.number(PROFILE.period),
        periodUnit: reader.valueTypes(PROFILE.periodType)[0]?.unit ?? "",
        start: reader.number(PROFILE.time),
        duration: reader.number(PROFILE.duration),
        binary: reader.string(mainBinary),
        comments: (reader.numbers[PROFILE.comment] ?? []).map((index) => reader.string(index)),
        stacks: [],
        labelSets: [],
        values: [],
        times: [],
        lengths: [],
    };
    for (const sample of reader.all(PROFILE.sample)) reader.readSample(sample, recording);
    return recording;
}
