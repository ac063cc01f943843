/** Reads what html.c put in the page: gzipped pprof files, and what pprof has no field for. */
import { find } from "views/page/common/dom.js";
import { printable } from "views/page/common/format.js";
import { Model } from "views/page/data/model.js";
import { readPprof } from "views/page/data/pprof.js";

/**
 * @typedef {object} Contents
 * @property {string[]} titles for each sample type of the profile
 * @property {[name: string, qualifier?: string][]} functions of both, as the other views tell them apart
 * @property {import("views/page/data/pprof.js").Naming[]} profiles the profile, then its base
 */

/** @param {string} id */
export function readData(id) {
    const characters = atob(find(id).textContent);
    const bytes = new Uint8Array(characters.length);
    for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
    return bytes;
}

/** @param {string} id */
async function decompress(id) {
    // A Blob would be shorter, but its bytes travel to another process and back.
    const { readable, writable } = new DecompressionStream("gzip");
    const writer = writable.getWriter();
    const [bytes] = await Promise.all([
        new Response(readable).arrayBuffer(),
        writer.write(readData(id)),
        writer.close(),
    ]);
    return new Uint8Array(bytes);
}

export async function load() {
    /** @type {Contents} */
    const { titles, functions, profiles } = JSON.parse(
        new TextDecoder().decode(await decompress("contents")),
    );
    const messages = await Promise.all(
        profiles.map((_, index) => decompress(index ? "base" : "profile")),
    );
    const model = new Model(functions.map((texts) => texts.map((text = "") => printable(text))));
    const recordings = messages.map((bytes, index) => readPprof(model, bytes, profiles[index]));
    recordings[0].types.forEach((type, column) => (type.title = printable(titles[column])));
    model.finish(recordings);
    return model;
}
