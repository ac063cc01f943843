/** Adds the samples of a pprof file to the model. */
import { printable } from "views/page/common/format.js";
import { isRuntime, kindOf } from "views/page/data/kinds.js";
import { Message, RECORD_SIZE, sizeOfNumber } from "views/page/data/protobuf.js";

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
const LABEL = { key: 1, text: 2, number: 3, unit: 4 };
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
        this.bytes = bytes;
        /** @type {number[][]} where each field's values start */
        this.places = [];
        /** @type {number[][]} */
        this.numbers = [];
        this.split(new Message(bytes));

        this.decoder = new TextDecoder("utf-8", { ignoreBOM: true });
        /** @type {(string | undefined)[]} those that were needed */
        this.strings = this.places[PROFILE.string].map(() => undefined);
        this.firstFrames = this.addLocations(naming);
        this.view = new DataView(bytes.buffer, bytes.byteOffset);
        /** @type {number[]} the locations that are being read */
        this.fresh = [];
        this.label = new Float64Array(RECORD_SIZE);
        /**
         * The last stack: where its bytes end and how many there are, and how many bytes and frames
         * lie before each of its locations, counted from the root.
         */
        this.previous = { end: 0, size: -1, depth: 0, sizes: [0], offsets: [0] };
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
                (this.places[field] ??= []).push(profile.at);
                profile.skip();
            } else {
                profile.appendNumbers((this.numbers[field] ??= []));
            }
        }
    }

    /** @param {number} field */
    records(field) {
        return (this.places[field] ?? []).map((at) => new Message(this.bytes, at).record());
    }

    /** @param {number} field */
    number(field) {
        return this.numbers[field]?.[0] ?? 0;
    }

    /** @param {number} index */
    string(index) {
        return (this.strings[index] ??= this.decode(this.places[PROFILE.string][index]));
    }

    /** @param {number} place */
    decode(place) {
        const { at, end } = new Message(this.bytes, place).message();
        return printable(this.decoder.decode(this.bytes.subarray(at, end)));
    }

    /** @param {number} field */
    valueTypes(field) {
        return this.records(field).map(([, name, unit]) => {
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

    /** @param {Float64Array} label */
    labelId(label) {
        const key = label[LABEL.key];
        const text = label[LABEL.text];
        const number = label[LABEL.number];
        const ids = (this.labelIds[2 * key + (text ? 1 : 0)] ??= new Map());
        let id = ids.get(text || number);
        if (id === undefined) {
            const value = text ? this.string(text) : number;
            id = this.model.addLabel(this.string(key), value, this.string(label[LABEL.unit]));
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
        let start = 0;
        let end = 0;
        for (let field; (field = sample.nextField());) {
            if (field === SAMPLE.location) {
                end = sample.numbersEnd();
                start = sample.at;
                sample.at = end;
            } else if (field === SAMPLE.value) {
                sample.appendNumbers(recording.values);
            } else {
                const label = sample.record(this.label);
                const isTime =
                    !label[LABEL.text] && this.string(label[LABEL.key]) === TIMESTAMP_LABEL;
                if (isTime) time = label[LABEL.number];
                else labelSets.push(this.labelId(label));
            }
        }
        recording.stacks.push(this.addStack(start, end));
        recording.labelSets.push(labelSets.finish());
        recording.times.push(time);
    }

    /**
     * How many of a stack's last bytes are the previous one's.
     * @param {number} end
     * @param {number} most
     */
    sameBytes(end, most) {
        const { view, bytes } = this;
        const other = this.previous.end;
        let same = 0;
        while (
            same + 4 <= most &&
            view.getInt32(end - same - 4) === view.getInt32(other - same - 4)
        )
            same += 4;
        while (same < most && bytes[end - same - 1] === bytes[other - same - 1]) same++;
        return same;
    }

    /**
     * html.c sorts the samples, so a stack has the root that the one before it had, or is the same.
     * Only the rest is decoded. Its locations are the bytes from `start` up to `end`, leaf first.
     * @param {number} start
     * @param {number} end
     */
    addStack(start, end) {
        const { fresh, previous, firstFrames } = this;
        const { sizes, offsets } = previous;
        const { stacks } = this.model;
        const size = end - start;
        const same = this.sameBytes(end, Math.min(size, previous.size));
        if (same === size && size === previous.size) return stacks.count - 1;
        // A location is shared only if the byte before it is too, since that says where it starts.
        let depth = previous.depth;
        while (depth && sizes[depth] >= same) depth--;
        const first = stacks.used;
        const last = stacks.starts[stacks.count - 1];
        if (depth) stacks.copy(last, last + offsets[depth]);
        let count = new Message(this.bytes, start, end - sizes[depth]).smallNumbers(fresh);
        for (; count > 0; depth++) {
            const id = fresh[--count];
            for (let frame = firstFrames[id] - 1; frame >= firstFrames[id - 1]; frame--) {
                stacks.push(frame);
            }
            sizes[depth + 1] = sizes[depth] + sizeOfNumber(id);
            offsets[depth + 1] = stacks.used - first;
        }
        previous.end = end;
        previous.size = size;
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
    const [, , , , , mainBinary = 0] = reader.records(PROFILE.mapping)[0] ?? [];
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
    for (const place of reader.places[PROFILE.sample] ?? []) {
        reader.readSample(new Message(bytes, place).message(), recording);
    }
    return recording;
}
