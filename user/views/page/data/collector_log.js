/** What Go's collector did, from the comments that profile/collector_log.h describes. */

/**
 * @typedef {[start: number, end: number]} Stretch nanoseconds from the start of the recording
 * @typedef {{number: number, time: Stretch, pauses: Stretch[], pause: number}} Cycle
 * @typedef {{time: number, inUse: number, live: number, goal: number, goroutines: number}} Reading
 * @typedef {{pid: number, processors: number, cycles: Cycle[], readings: Reading[]}} CollectorLog
 */

export const COLLECTOR_PREFIX = "#go-collector/1 ";

/**
 * Of a cycle that was too brief to be seen, only the sum of its pauses and its end are known.
 * @param {number[]} numbers
 * @param {number} origin
 * @returns {Cycle}
 */
function readCycle([number, offset, pause, length, firstPause, lastPause], origin) {
    const end = origin + offset;
    const start = end - (length || pause);
    /** @type {Stretch[]} */
    const both = [
        [start, start + firstPause],
        [end - lastPause, end],
    ];
    return { number, time: [start, end], pause, pauses: length ? both : [[start, end]] };
}

/**
 * By process ID. A long recording has several comments for each.
 * @param {import("views/page/data/model.js").Recording} recording
 */
export function readCollectorLogs({ comments, start, duration }) {
    /** @type {Map<number, CollectorLog>} */
    const logs = new Map();
    for (const comment of comments.filter((text) => text.startsWith(COLLECTOR_PREFIX))) {
        const [totals, ...words] = comment.slice(COLLECTOR_PREFIX.length).split(" ");
        const [pid, began, processors] = totals.split(",").map(Number);
        const log = logs.get(pid) ?? { pid, processors, cycles: [], readings: [] };
        log.processors = Math.max(log.processors, processors);
        for (const word of words) {
            const numbers = word.slice(1).split(",").map(Number);
            if (!numbers.every((number) => number >= 0 && number < Infinity)) continue;
            if (word[0] === "c" && numbers.length === 6) {
                const cycle = readCycle(numbers, began - start);
                if (cycle.time[1] > 0 && cycle.time[0] < duration) log.cycles.push(cycle);
            } else if (word[0] === "p" && numbers.length === 5) {
                const [offset, inUse, live, goal, goroutines] = numbers;
                log.readings.push({ time: began - start + offset, inUse, live, goal, goroutines });
            }
        }
        if (log.readings.length || log.cycles.length) logs.set(pid, log);
    }
    return logs;
}
