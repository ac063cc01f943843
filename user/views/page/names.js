/** Function names for narrow spaces. */

const LONGEST_PARSED_NAME = 4000;
const DEEPEST_PARSED_TYPE = 4;
const OPERATOR = /operator(\(\)|[-<>=!+*/%&|^~,]+)/y;

/** @param {string} name */
export function withoutImportPath(name) {
    return name.replace(/^([\w.~-]+\/)+(?=[\w%-]+\.[A-Za-z_(])/, "");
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
 * Ever shorter forms: without arguments or Go's import path, then with one scope, then with none.
 * @param {string} name
 * @param {boolean} isGo
 */
export function shorterNames(name, isGo = false) {
    const short = withoutImportPath(name.slice(0, LONGEST_PARSED_NAME));
    if (isGo) return [short, short.replace(/^[\w%]+\.(\(.*?\)\.)?/, "")];
    const scopes = /::|\w\(.*\)$/.test(short) ? scopesOf(short) : [];
    if (!scopes.length) return [short, short.replace(/^.*(?=\+0x)/, "")];
    // A closure means nothing without the function that holds it.
    let last = scopes.length - 1;
    while (last > 0 && scopes[last].startsWith("{")) last--;
    return [0, Math.max(last - 1, 0), last].map((first) => scopes.slice(first).join("::"));
}
