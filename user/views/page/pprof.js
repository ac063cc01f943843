/** Adds the contents of a pprof file to the model. */
import { baseName, printable } from "views/page/format.js";
import { Message } from "views/page/protobuf.js";

/** @import { Model, Recording } from "views/page/model.js" */

const PROFILE = {
    sampleType: 1,
    sample: 2,
    mapping: 3,
    location: 4,
    function: 5,
    string: 6,
    time: 9,
    duration: 10,
    periodType: 11,
    period: 12,
    comment: 13,
    defaultSampleType: 14,
};
const SAMPLE = { location: 1, value: 2, label: 3 };
const LOCATION = { id: 1, mapping: 2, address: 3, line: 4 };
const TIMESTAMP_LABEL = "timestamp";

class Reader {
    /**
     * @param {Model} model
     * @param {Uint8Array} bytes
     */
    constructor(model, bytes) {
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
        this.mappings = this.recordsById(PROFILE.mapping);
        this.functions = this.recordsById(PROFILE.function);
        /** @type {number[][]} each location's frames, innermost first */
        this.locations = [];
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
                profile.numbers((this.numbers[field] ??= []));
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
    recordsById(field) {
        const records = this.all(field).map((message) => message.record());
        return new Map(records.map((record) => [record[1], record]));
    }

    /** @param {number} field */
    valueTypes(field) {
        return this.all(field).map((message) => {
            const [, name, unit] = message.record();
            return { name: this.strings[name], unit: this.strings[unit] };
        });
    }

    /** @param {number} mapping */
    binary(mapping) {
        const [, , , , , file] = this.mappings.get(mapping) ?? [];
        return this.strings[file ?? 0];
    }

    /**
     * @param {Message} location
     * @param {string} kind
     */
    readLocation(location, kind) {
        let [id, binary, address] = [0, "", 0n];
        const lines = [];
        for (let field; (field = location.nextField());) {
            if (field === LOCATION.id) id = location.number();
            else if (field === LOCATION.mapping) binary = this.binary(location.number());
            else if (field === LOCATION.address) address = location.address();
            else if (field === LOCATION.line) lines.push(location.message().record());
            else location.skip();
        }
        if (!lines.length) lines.push([0, 0, 0]);
        const nameless = binary ? `[${baseName(binary)}]` : `0x${address.toString(16)}`;
        this.locations[id] = lines.map(([, functionId, line], index) => {
            const [, , name = 0, , file = 0, startLine = 0] = this.functions.get(functionId) ?? [];
            return this.model.addFrame(this.strings[name] || nameless, {
                kind,
                inlined: index < lines.length - 1,
                binary,
                file: this.strings[file],
                line,
                startLine,
            });
        });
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

    /** @param {Recording} recording */
    readSamples(recording) {
        /** @type {number[][]} */
        const [locations, frames, labels] = [[], [], []];
        for (const sample of this.all(PROFILE.sample)) {
            let time = NaN;
            locations.length = frames.length = labels.length = 0;
            for (let field; (field = sample.nextField());) {
                if (field === SAMPLE.location) sample.numbers(locations);
                else if (field === SAMPLE.value) sample.numbers(recording.values);
                else {
                    const label = sample.message().record();
                    const [, key, text, number] = label;
                    if (!text && this.strings[key] === TIMESTAMP_LABEL) time = number;
                    else labels.push(this.labelId(label));
                }
            }
            for (let index = locations.length - 1; index >= 0; index--) {
                const inlined = this.locations[locations[index]];
                for (let line = inlined.length - 1; line >= 0; line--) frames.push(inlined[line]);
            }
            recording.stacks.push(this.model.stacks.add(frames));
            recording.labelSets.push(this.model.labelSets.add(labels));
            recording.times.push(time);
        }
    }
}

/**
 * @param {Model} model
 * @param {Uint8Array} bytes
 * @param {string[]} kinds of each location, in the file's order
 * @returns {Recording}
 */
export function readPprof(model, bytes, kinds) {
    const reader = new Reader(model, bytes);
    reader.all(PROFILE.location).forEach((location, index) => {
        reader.readLocation(location, kinds[index]);
    });
    const recording = {
        types: reader.valueTypes(PROFILE.sampleType),
        defaultType: reader.strings[reader.number(PROFILE.defaultSampleType)],
        period: reader.number(PROFILE.period),
        periodUnit: reader.valueTypes(PROFILE.periodType)[0]?.unit ?? "",
        start: reader.number(PROFILE.time),
        duration: reader.number(PROFILE.duration),
        binary: reader.binary(1),
        comments: (reader.numbers[PROFILE.comment] ?? []).map((index) => reader.strings[index]),
        stacks: [],
        labelSets: [],
        values: [],
        times: [],
        lengths: [],
    };
    reader.readSamples(recording);
    return recording;
}
