/** Reads what html.c put in the page: gzipped pprof files, and what pprof has no field for. */
import { find } from "views/page/dom.js";
import { printable } from "views/page/format.js";
import { Model } from "views/page/model.js";
import { readPprof } from "views/page/pprof.js";

/**
 * @typedef {object} Contents
 * @property {string} title
 * @property {string} sampleType
 * @property {{pprof: string, kinds: string[]}[]} profiles the profile, then its base
 * @property {{file: string, lines: [number, string][]}[]} sources
 */

/** @param {string} text */
function decodeBase64(text) {
    const characters = atob(text);
    const bytes = new Uint8Array(characters.length);
    for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
    return new Blob([bytes]);
}

/** @param {Blob} file */
async function decompress(file) {
    const stream = file.stream().pipeThrough(new DecompressionStream("gzip"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {string} line */
function sourceLine(line) {
    return line.split("\t").map(printable).join("\t");
}

export async function load() {
    /** @type {Contents} */
    const { title, sampleType, profiles, sources } = JSON.parse(find("contents").textContent);
    const files = profiles.map(({ pprof }) => decodeBase64(pprof));
    const messages = await Promise.all(files.map(decompress));
    const model = new Model();
    model.finish(messages.map((bytes, index) => readPprof(model, bytes, profiles[index].kinds)));
    if (sampleType) model.recordings[0].defaultType = printable(sampleType);
    for (const { file, lines } of sources) {
        const text = new Map(lines.map(([number, line]) => [number, sourceLine(line)]));
        model.sources.set(printable(file), text);
    }
    return { model, title: printable(title), pprof: files[0] };
}
