/** Adds the samples of a pprof file to the model. */
import { printable } from "views/page/format.js";
import { Message } from "views/page/protobuf.js";

/** @import { Model, Recording } from "views/page/model.js" */

/**
 * What html.c adds to a pprof file, so that frames have the same names and kinds as in the other
 * views. A file is an index of the pprof file's strings.
 * @typedef {[function: number, file: number, line: number, startLine: number]} NamedFrame
 * @typedef {object} Naming
 * @property {[name: string, binary: string][]} functions
 * @property {[kind: string, ...frames: NamedFrame[]][]} locations
 * @property {[file: number, line: number, text: string][]} sources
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
const INCOMPLETE_PREFIX = "[incomplete: ";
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

        const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
        this.strings = this.all(PROFILE.string).map(({ at, end }) =>
            printable(decoder.decode(bytes.subarray(at, end))),
        );
        this.locations = this.addLocations(naming);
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

    /** @param {number} field */
    valueTypes(field) {
        return this.all(field).map((message) => {
            const [, name, unit] = message.record();
            return { name: this.strings[name], unit: this.strings[unit] };
        });
    }

    /**
     * Returns the frames of all locations in one list, each location's innermost first.
     * @param {Naming} naming
     */
    addLocations({ functions, locations }) {
        const names = functions.map((texts) => texts.map(printable));
        /** @type {number[]} */
        const frames = [];
        const starts = [0];
        for (const [physical, ...lines] of locations) {
            lines.forEach(([id, file, line, startLine], index) => {
                const [name, binary] = names[id];
                const kind = name.startsWith(INCOMPLETE_PREFIX) ? "incomplete" : physical;
                const inlined = index < lines.length - 1;
                const place = { kind, inlined, binary, file: this.strings[file], line, startLine };
                frames.push(this.model.addFrame(name, place));
            });
            starts.push(frames.length);
        }
        return { frames, starts };
    }

    /** @param {Naming} naming */
    addSources({ sources }) {
        for (const [file, line, text] of sources) {
            const lines = this.model.sources.get(this.strings[file]) ?? new Map();
            this.model.sources.set(this.strings[file], lines.set(line, sourceLine(text)));
        }
    }

    /** @param {number[]} record */
    labelId([, key, text, number, unit]) {
        const ids = (this.labelIds[2 * key + (text ? 1 : 0)] ??= new Map());
        let id = ids.get(text || number);
        if (id === undefined) {
            const value = text ? this.strings[text] : number;
            id = this.model.addLabel(this.strings[key], value, this.strings[unit]);
            ids.set(text || number, id);
        }
        return id;
    }

    /**
     * @param {Message} sample
     * @param {Recording} recording
     */
    readSample(sample, recording) {
        const { stacks, labelSets } = this.model;
        let time = NaN;
        for (let field; (field = sample.nextField());) {
            if (field === SAMPLE.location) {
                this.readStack(sample);
            } else if (field === SAMPLE.value) {
                sample.appendNumbers(recording.values);
            } else {
                const label = sample.message().record();
                const [, key, text, number] = label;
                if (!text && this.strings[key] === TIMESTAMP_LABEL) time = number;
                else labelSets.push(this.labelId(label));
            }
        }
        stacks.reverse();
        recording.stacks.push(stacks.finish());
        recording.labelSets.push(labelSets.finish());
        recording.times.push(time);
    }

    /** @param {Message} sample */
    readStack(sample) {
        const { frames, starts } = this.locations;
        const { stacks } = this.model;
        for (const end = sample.numbersEnd(); sample.at < end;) {
            const id = sample.number();
            for (let at = starts[id - 1]; at < starts[id]; at++) stacks.push(frames[at]);
        }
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
    const recording = {
        types: reader.valueTypes(PROFILE.sampleType),
        defaultType: reader.strings[reader.number(PROFILE.defaultSampleType)],
        period: reader.number(PROFILE.period),
        periodUnit: reader.valueTypes(PROFILE.periodType)[0]?.unit ?? "",
        start: reader.number(PROFILE.time),
        duration: reader.number(PROFILE.duration),
        binary: reader.strings[mainBinary],
        comments: (reader.numbers[PROFILE.comment] ?? []).map((index) => reader.strings[index]),
        stacks: [],
        labelSets: [],
        values: [],
        times: [],
        lengths: [],
    };
    for (const sample of reader.all(PROFILE.sample)) reader.readSample(sample, recording);
    return recording;
}
