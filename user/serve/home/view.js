/** All that the user has chosen. It lives in the page's address, so a reload or a link keeps it. */
import { MINUTE } from "serve/home/times.js";

/** @typedef {import("serve/home/api.js").Range} Range */

/**
 * @typedef {object} View
 * @property {number | Range} span the length up to now that is shown, or a fixed range
 * @property {Range | null} range
 * @property {Range | null} base
 * @property {boolean} wantsBase whether the next range that is chosen is the base
 * @property {{ key: "process" | "service", name: string } | null} only
 * @property {string | null} sampleType null for the newest
 */

const DEFAULT_SPAN = 15 * MINUTE;
export const NO_RANGE = { range: null, base: null, wantsBase: false };

/** @param {string | null} text */
function parseRange(text) {
    const [from, to] = /^(\d{1,14})-(\d{1,14})$/
        .exec(text ?? "")
        ?.slice(1)
        .map(Number) ?? [0, 0];
    return from < to ? { from, to } : null;
}

/** @returns {View} */
export function readView() {
    const fields = new URLSearchParams(location.hash.slice(1));
    const span = fields.get("span") ?? "";
    const range = parseRange(fields.get("range"));
    const key = fields.has("service") ? "service" : "process";
    const name = fields.get(key);
    return {
        span: /^[1-9]\d{3,11}$/.test(span) ? Number(span) : (parseRange(span) ?? DEFAULT_SPAN),
        range,
        base: range && parseRange(fields.get("base")),
        wantsBase: false,
        only: name === null ? null : { key, name },
        sampleType: fields.get("type"),
    };
}

/**
 * @param {View} view
 * @param {boolean} isStep whether Back should undo it
 */
export function writeView({ span, range, base, only, sampleType }, isStep) {
    const spell = (/** @type {Range} */ { from, to }) => `${from}-${to}`;
    const fields = new URLSearchParams({
        ...(span !== DEFAULT_SPAN && { span: typeof span === "number" ? `${span}` : spell(span) }),
        ...(range && { range: spell(range) }),
        ...(base && { base: spell(base) }),
        ...(only && { [only.key]: only.name }),
        ...(sampleType && { type: sampleType }),
    });
    if (`${fields}` === location.hash.slice(1)) return;
    if (isStep) history.pushState(null, "", `#${fields}`);
    else history.replaceState(null, "", `#${fields}`);
}
