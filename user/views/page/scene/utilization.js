/** Minimum mutator utilization: the least share of its processors that Go left to the program. */
import { Cut } from "views/page/scene/cut.js";

/** @import { CollectorLog, Stretch } from "views/page/data/collector_log.js" */
/** @import { Model } from "views/page/data/model.js" */

const COLLECTING = ["runtime.gcBgMarkWorker", "runtime.gcAssistAlloc", "runtime.deductSweepCredit"];
/** Marking on a processor that had nothing else to do takes nothing from the program. */
const IDLING = ["runtime.gcDrainMarkWorkerIdle"];

/**
 * When a thread of the process was sampled collecting.
 * @param {Model} model
 * @param {number} pid
 * @returns {Stretch[]}
 */
export function collectingStretches(model, pid) {
    const own = new Cut(model, { side: "waiter" });
    const [collects, idles] = [COLLECTING, IDLING].map((names) =>
        own.stacksWith(model.homes.map(({ name }) => names.includes(name))),
    );
    const { stacks, labelSets, times, lengths } = model.recordings[0];
    return stacks.flatMap((stack, sample) => {
        const label = (/** @type {string} */ key) => model.findLabel(labelSets[sample], key);
        const counts =
            collects[stack] &&
            !idles[stack] &&
            !isNaN(times[sample]) &&
            label("pid")?.number === pid &&
            (label("state")?.value ?? "running") === "running";
        return counts ? [[times[sample], times[sample] + lengths[sample]]] : [];
    });
}

export class Utilization {
    /**
     * @param {CollectorLog} log
     * @param {Stretch[]} collecting each takes one processor, and a pause takes all
     * @param {number[]} range
     */
    constructor({ cycles, processors }, collecting, [from, to]) {
        /** @type {(stretches: Stretch[], share: number) => number[][]} */
        const changesOf = (stretches, share) =>
            stretches
                .filter(([start, end]) => end > from && start < to)
                .flatMap(([start, end]) => [
                    [Math.max(start, from), share],
                    [Math.min(end, to), -share],
                ]);
        const pauses = cycles.flatMap((cycle) => cycle.pauses);
        const changes = [...changesOf(pauses, 1), ...changesOf(collecting, 1 / (processors || 1))];
        changes.sort((left, right) => left[0] - right[0]).push([to, 0]);
        this.times = [from];
        /** What the collector has taken up to each of those. */
        this.taken = [0];
        let share = 0;
        for (const [time, change] of changes) {
            const last = this.times.length - 1;
            if (time > this.times[last]) {
                this.taken.push(this.taken[last] + Math.min(1, share) * (time - this.times[last]));
                this.times.push(time);
            }
            share += change;
        }
    }

    /** @param {number} time */
    takenUntil(time) {
        const { times, taken } = this;
        let [low, high] = [0, times.length - 1];
        while (high - low > 1) {
            const middle = (low + high) >> 1;
            if (times[middle] <= time) low = middle;
            else high = middle;
        }
        const part = (time - times[low]) / (times[high] - times[low] || 1);
        return taken[low] + part * (taken[high] - taken[low]);
    }

    /**
     * The worst window of a length starts or ends where the collector's share changes.
     * @param {number} length
     */
    worst(length) {
        const { times, taken } = this;
        let most = 0;
        times.forEach((time, index) => {
            if (time + length <= times[times.length - 1])
                most = Math.max(most, this.takenUntil(time + length) - taken[index]);
            if (time - length >= times[0])
                most = Math.max(most, taken[index] - this.takenUntil(time - length));
        });
        return Math.max(0, 1 - most / length);
    }
}
