/** Times for people, in UTC, as in the profile page and the names of history files. */

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** @type {[size: number, suffix: string][]} */
const UNITS = [
    [DAY, "d"],
    [HOUR, "h"],
    [MINUTE, "min"],
    [SECOND, "s"],
];
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium", timeZone: "UTC" });
const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** @param {number} time */
export function formatClock(time) {
    return CLOCK.format(time);
}

/** @param {number} time */
export function formatDay(time) {
    return DATE.format(time);
}

/**
 * With its day, unless that is the day of `beside`.
 * @param {number} time
 * @param {number} beside
 */
function formatWithDay(time, beside = Date.now()) {
    const day = formatDay(time) === formatDay(beside) ? "" : `${formatDay(time)} `;
    return day + formatClock(time);
}

/** @param {number} time */
export function formatMoment(time) {
    return `${formatWithDay(time)} UTC`;
}

/** @param {import("serve/home/api.js").Range} range */
export function formatRange({ from, to }) {
    return `${formatWithDay(from)} – ${formatWithDay(to, from)} UTC`;
}

/**
 * "45 s", "2 min 5 s", "3 h"
 * @param {number} length
 */
export function formatLength(length) {
    if (length < 10 * SECOND) return `${Number((length / SECOND).toFixed(1))} s`;
    const first = UNITS.findIndex(([size]) => length >= size);
    return UNITS.slice(first, first + 2)
        .map(([size, suffix], index) => {
            const count = Math.floor((index ? length % UNITS[first][0] : length) / size);
            return count ? `${count} ${suffix}` : "";
        })
        .join(" ")
        .trim();
}
