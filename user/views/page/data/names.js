/** Function names for narrow spaces. */
import { isRuntime } from "views/page/data/kinds.js";

const LONGEST_PARSED_NAME = 4000;
const DEEPEST_PARSED_TYPE = 4;
const MOST_FOLDERS = 3;
const OPERATOR = /operator(\(\)|[-<>=!+*/%&|^~,]+)/y;

/** @param {string} name */
function withoutImportPath(name) {
    return name.replace(/^([\w.~-]+\/)+(?=[\w%-]+\.[A-Za-z_(])/, "");
}

/**
 * Drops Go's import paths, except for as much as tells `text/template.Parse` from another.
 * @param {string[]} names
 */
export function shortImportPaths(names) {
    /** @type {Map<string, string>} */
    const shortened = new Map();
    const imported = new Set(names.filter((name) => name.includes("/")));
    const plain = new Set(imported.size ? names : []);
    for (const [short, namesakes] of Map.groupBy(imported, withoutImportPath)) {
        let forms = namesakes.map(() => short);
        const isClear = () =>
            new Set(forms).size === forms.length &&
            forms.every((form, index) => form === namesakes[index] || !plain.has(form));
        for (let kept = 1; !isClear(); kept++) {
            forms = namesakes.map((name) => {
                const folders = name.slice(0, -short.length).split("/");
                return kept > MOST_FOLDERS ? name : folders.slice(-kept - 1).join("/") + short;
            });
        }
        namesakes.forEach((name, index) => shortened.set(name, forms[index]));
    }
    return names.map((name) => shortened.get(name) ?? name);
}

/**
 * Just past the bracket that closes the one at `start`, or else the end.
 * @param {string} name
 * @param {number} start
 */
function groupEnd(name, start) {
    let depth = 0;
    for (let at = start; at < name.length; at++) {
        if ("<([{".includes(name[at])) depth++;
        else if (">)]}".includes(name[at]) && name[at - 1] !== "-" && --depth === 0) return at + 1;
    }
    return name.length;
}

/**
 * A C++ or Rust path without its arguments. Rust's `<Type as Trait>::method` counts as the type's.
 * @param {string} name
 * @returns {string[]}
 */
function scopesOf(name, depth = 0) {
    let scopes = [""];
    for (let at = 0, end; at < name.length; at = end) {
        OPERATOR.lastIndex = at;
        const isOperator = OPERATOR.test(name);
        if (isOperator) end = OPERATOR.lastIndex;
        else end = "<([{".includes(name[at]) ? groupEnd(name, at) : at + 1;
        if (depth > 0 && name.startsWith(" as ", at)) break;
        if (name.startsWith("::", at)) {
            scopes.push("");
            end++;
        } else if (at === 0 && name[0] === "<" && depth < DEEPEST_PARSED_TYPE) {
            scopes = scopesOf(name.slice(1, end - 1), depth + 1);
        } else if (!"<(".includes(name[at])) {
            scopes[scopes.length - 1] += name.slice(at, end);
        }
    }
    return scopes.map((scope) => scope.replace(/ const$/, "").trim()).filter(Boolean);
}

/**
 * Ever shorter forms: without arguments, then with one scope, then with none. Code that has no
 * name is known by its binary, and a group by its value.
 * @param {string} name
 * @param {string} kind
 */
export function shorterNames(name, kind = "native") {
    const short = name.slice(0, LONGEST_PARSED_NAME);
    if (kind === "go") {
        const local = withoutImportPath(short).replace(/^[\w%]+\./, "");
        const [, type, method] = /^\(\*?(.*?)\)\.(.*)/.exec(local) ?? [];
        return type ? [short, `${type}.${method}`, method] : [short, local];
    }
    if (kind === "waker")
        return [short, short.replace(/^\[woken (by )(.*, thread )?(.*)]$/, "$1$3")];
    if (kind === "note") return [short, short.replace(/^\w+: /, "")];
    if (isRuntime(kind)) {
        // PHP names a script, and a closure, by a path.
        if (/^{closure:|\.php$/.test(short)) {
            const withFile = short.replace(/[^:]*\//, "");
            return [withFile, withFile.replace(/:.*/, "}")];
        }
        const parts = short
            .replace(/(?<=[\w>])\(.*/, "")
            .replaceAll("<locals>.", "")
            .split(/(?<=\w(?:[.\\#]|::))/);
        return [0, -2, -1].map((first) => parts.slice(first).join(""));
    }
    const scopes = /::|\w\(.*\)$/.test(short) ? scopesOf(short) : [];
    if (!scopes.length) return [short, short.replace(/(?<=.)\+0x[\da-f]+$/, "")];
    // A closure means nothing without the function that holds it.
    let last = scopes.length - 1;
    while (last > 0 && scopes[last].startsWith("{")) last--;
    return [0, Math.max(last - 1, 0), last].map((first) => scopes.slice(first).join("::"));
}

/**
 * A name as what leads up to its most telling part, that part, and what follows it.
 * @param {string} name
 * @param {string} kind
 */
export function splitName(name, kind) {
    const core = shorterNames(name, kind).at(-1) ?? "";
    const scoped = name.indexOf(`::${core}`);
    const start = scoped < 0 ? name.lastIndexOf(core) : scoped + "::".length;
    if (start < 0) return ["", name, ""];
    return [name.slice(0, start), core, name.slice(start + core.length)];
}
