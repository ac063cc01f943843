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

export async function load() {
    /** @type {Contents} */
    const contents = JSON.parse(new TextDecoder().decode(await decompress(readData("contents"))));
    const { title, profiles } = contents;
    const files = profiles.map((_, index) => readData(index ? "base" : "profile"));
    const messages = await Promise.all(files.map(decompress));
    const model = new Model();
    model.finish(messages.map((bytes, index) => readPprof(model, bytes, profiles[index])));
    return { model, title: printable(title), pprof: files[0] };
}
