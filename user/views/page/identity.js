/**
 * Decides which frames are one function. A name is not enough: every program has a `main`, and
 * every Python module a `<module>`.
 */
import { baseName } from "views/page/format.js";
import { isRuntime } from "views/page/kinds.js";

/** @import { Place } from "views/page/model.js" */
/** @typedef {Place & {name: string}} NamedPlace */

/** Other files, such as headers and grammars, can hold a piece of another file's function. */
const COMPILED_ALONE = /\.(c|cc|cpp|cxx|go|rs|s)$/i;

/**
 * One profile's frames are a function if they have one name and one source file, or without a
 * file, one binary. A runtime's must also start on one line, since a file has many `__init__`.
 * @param {NamedPlace[]} frames
 * @returns {{homes: NamedPlace[], indexes: number[]}} a place for each function, and each frame's
 */
export function groupFrames(frames) {
    /** @type {NamedPlace[]} */
    const homes = [];
    /** @type {Map<string, number>} */
    const known = new Map();
    /** @type {Map<string, number>} names are long, and keys are quicker made of numbers */
    const names = new Map();
    for (const { name } of frames) names.set(name, names.get(name) ?? names.size);
    const add = (/** @type {NamedPlace} */ frame) => {
        const { kind, file, binary, startLine } = frame;
        const name = `${names.get(frame.name)}${kind === "kernel" || isRuntime(kind) ? kind : ""}`;
        const inBinary = `${name}\0\0${binary}`;
        const inFile = file ? `${name}\0${file}\0${isRuntime(kind) ? startLine : ""}` : inBinary;
        let index = known.get(inFile);
        if (index !== undefined) return index;
        const sibling = known.get(inBinary);
        index = sibling !== undefined && arePieces(homes[sibling], frame) ? sibling : homes.length;
        if (!homes[index] || COMPILED_ALONE.test(file)) homes[index] = frame;
        if (sibling === undefined) known.set(inBinary, index);
        known.set(inFile, index);
        return index;
    };
    // Frames without a file come last, to join a function that has one.
    const placed = frames.map((frame) => (frame.file ? add(frame) : undefined));
    return { homes, indexes: placed.map((index, at) => index ?? add(frames[at])) };
}

/**
 * @param {NamedPlace} left
 * @param {NamedPlace} right
 */
function arePieces(left, right) {
    if (isRuntime(left.kind) || left.startLine !== right.startLine) return false;
    return !COMPILED_ALONE.test(left.file) || !COMPILED_ALONE.test(right.file);
}

/**
 * What a function may have kept from one build to the next, the surest first.
 * @type {((place: NamedPlace) => unknown[])[]}
 */
const LIKENESSES = [
    ({ file, binary, startLine }) => [file, binary, startLine],
    ({ file, binary }) => [file, binary],
    ({ file, binary }) => [baseName(file), binary],
    ({ file, binary }) => [baseName(file) || binary],
    ({ binary }) => [binary],
    () => [],
];

/**
 * Pairs a base's functions with the profile's, although paths and binaries may have been renamed.
 * @param {NamedPlace[]} known
 * @param {NamedPlace[]} added
 * @returns {(number | undefined)[]} an index of `known` for each of `added` that has a partner
 */
export function pairFunctions(known, added) {
    /** @type {(number | undefined)[]} */
    const partners = added.map(() => undefined);
    const free = new Set(known.keys());
    for (const likeness of LIKENESSES) {
        if (!free.size) break;
        const keyOf = (/** @type {NamedPlace} */ place) =>
            [place.name, place.kind === "kernel", ...likeness(place)].join("\0");
        const candidates = Map.groupBy([...free].reverse(), (index) => keyOf(known[index]));
        added.forEach((place, at) => {
            const partner = (partners[at] ??= candidates.get(keyOf(place))?.pop());
            if (partner !== undefined) free.delete(partner);
        });
    }
    return partners;
}

/** @type {((place: NamedPlace) => string)[]} the shortest first */
const QUALIFIERS = [
    ({ file, binary, kind }) => baseName(file) || binary || kind,
    ({ file, binary, kind }) => binary || file.split("/").slice(-2).join("/") || kind,
    ({ file, binary, kind }) => file.split("/").slice(-2).join("/") || binary || kind,
    ({ file, binary, kind }) => file || binary || kind,
    ({ file, startLine }) => `${baseName(file)}:${startLine}`,
    ({ file, startLine }) => `${file}:${startLine}`,
];

/**
 * A few words for each of several functions of one name, which none of the others has.
 * @param {NamedPlace[]} namesakes
 */
export function tellApart(namesakes) {
    for (const qualifier of QUALIFIERS) {
        const texts = namesakes.map(qualifier);
        if (new Set(texts).size === texts.length) return texts;
    }
    return namesakes.map((place, index) => `${QUALIFIERS[0](place)} #${index + 1}`);
}
