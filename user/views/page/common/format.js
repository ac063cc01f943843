/** Turns numbers and a target's names into text for people. */

/** @typedef {[size: number, suffix: string][]} Steps */

/** @type {Steps} */
const TIME_STEPS = [
    [3600e9, "h"],
    [60e9, "min"],
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
    [1, "ns"],
];
/** @type {Steps} */
const BYTE_STEPS = [
    [2 ** 40, "TiB"],
    [2 ** 30, "GiB"],
    [2 ** 20, "MiB"],
    [2 ** 10, "KiB"],
    [1, "B"],
];
/** Each of pprof's units, as a multiple of the smallest of its family. */
const UNITS = new Map([
    ["nanoseconds", { steps: TIME_STEPS, size: 1 }],
    ["microseconds", { steps: TIME_STEPS, size: 1e3 }],
    ["milliseconds", { steps: TIME_STEPS, size: 1e6 }],
    ["seconds", { steps: TIME_STEPS, size: 1e9 }],
    ["bytes", { steps: BYTE_STEPS, size: 1 }],
    ["kilobytes", { steps: BYTE_STEPS, size: 2 ** 10 }],
    ["megabytes", { steps: BYTE_STEPS, size: 2 ** 20 }],
]);
const WHOLE_NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
/** Counts with decimals are stored as so many parts of one. */
const FRACTIONS = new Map([
    ["thousandths", 1e3],
    ["millionths", 1e6],
]);
const DECIMALS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 6 });
/** Seconds are easier to compare than minutes, so they last for longer. */
const MOST_SECONDS = 1000e9;

/** @param {string} unit */
export function unitSize(unit) {
    return UNITS.get(unit)?.size ?? 1;
}

/** @param {string} unit */
export function isTime(unit) {
    return UNITS.get(unit)?.steps === TIME_STEPS;
}

/**
 * @param {number} value
 * @param {string} unit
 * @returns {string}
 */
export function formatValue(value, unit) {
    if (value < 0) return `−${formatValue(-value, unit)}`;
    const parts = FRACTIONS.get(unit);
    if (parts) return DECIMALS.format(value / parts);
    const known = UNITS.get(unit);
    if (!known || value === 0) return WHOLE_NUMBERS.format(value);
    const amount = Number((value * known.size).toPrecision(12));
    const steps = isTime(unit) && amount < MOST_SECONDS ? TIME_STEPS.slice(2) : known.steps;
    const [size, suffix] = steps.find(([step]) => amount >= step) ?? steps[steps.length - 1];
    const scaled = amount / size;
    const digits = scaled >= 99.95 || size === 1 ? 0 : scaled >= 9.995 ? 1 : 2;
    return `${scaled.toFixed(digits)} ${suffix}`;
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
    return formatValue(nanoseconds, "nanoseconds");
}

/**
 * A moment of the recording, with as many digits as tell steps of `precision` apart.
 * @param {number} nanoseconds
 * @param {number} precision
 */
export function formatOffset(nanoseconds, precision) {
    const digits = clamp(Math.ceil(9 - Math.log10(precision)), 0, 9);
    return `${(nanoseconds / 1e9).toFixed(digits)} s`;
}

/** @param {number} unixNanoseconds */
export function formatDate(unixNanoseconds) {
    const [day, time] = new Date(unixNanoseconds / 1e6).toISOString().split("T");
    return `${day} ${time.slice(0, 8)} UTC`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
    const percent = whole ? (100 * part) / whole : 0;
    return `${percent.toFixed(percent && Math.abs(percent) < 1 ? 2 : 1).replace("-", "−")}%`;
}

/**
 * @param {number} change
 * @param {string} text the change, formatted
 */
export function withSign(change, text) {
    return change > 0 ? `+${text}` : text;
}

/**
 * Shows control characters as their pictures, and disarms those that reorder text.
 * @param {string} text
 */
export function printable(text) {
    return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
        const code = character.charCodeAt(0);
        return code < 0x20 ? String.fromCharCode(0x2400 + code) : "\ufffd";
    });
}

/** @param {string} path */
export function baseName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
    return Math.max(least, Math.min(most, value));
}
