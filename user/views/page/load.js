/** Reads what html.c put in the page: gzipped pprof files, and what pprof has no field for. */
import { find } from "views/page/dom.js";
import { printable } from "views/page/format.js";
import { Model } from "views/page/model.js";
import { readPprof } from "views/page/pprof.js";

/**
 * @typedef {object} Contents
 * @property {string} title
 * @property {import("views/page/pprof.js").Naming[]} profiles the profile, then its base
 */

const BASE_LABEL = "pprof::base";

/** @param {string} id */
function readData(id) {
    const characters = atob(find(id).textContent);
    const bytes = new Uint8Array(characters.length);
    for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
    return new Blob([bytes]);
}

/** @param {Blob} file */
async function decompress(file) {
    const stream = file.stream().pipeThrough(new DecompressionStream("gzip"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * A stored difference holds its base's samples, negated and labelled.
 * @param {Model} model
 * @param {import("views/page/model.js").Recording} recording
 */
function separateBase(model, recording) {
    if (!model.labelIds.delete(BASE_LABEL)) return [recording];
    const inBase = recording.labelSets.map((set) => !!model.findLabel(set, BASE_LABEL));
    const columns = recording.types.length;
    return [false, true].map((isBase) => {
        const keep = (/** @type {number[]} */ list, width = 1) =>
            list.filter((_, index) => inBase[Math.floor(index / width)] === isBase);
        return {
            ...recording,
            ...(isBase && { start: 0, duration: 0, comments: [] }),
            stacks: keep(recording.stacks),
            labelSets: keep(recording.labelSets),
            times: keep(recording.times),
            values: keep(recording.values, columns).map((value) => (isBase ? 0 - value : value)),
        };
    });
}

export async function load() {
    /** @type {Contents} */
    const contents = JSON.parse(new TextDecoder().decode(await decompress(readData("contents"))));
    const { title, profiles } = contents;
    const files = profiles.map((_, index) => readData(index ? "base" : "profile"));
    const messages = await Promise.all(files.map(decompress));
    const model = new Model();
    const recordings = messages.map((bytes, index) => readPprof(model, bytes, profiles[index]));
    model.finish(recordings.length > 1 ? recordings : separateBase(model, recordings[0]));
    return { model, title: printable(title), pprof: files[0] };
}
