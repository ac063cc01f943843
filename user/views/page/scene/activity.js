/** The timed samples that pass the label filters and the focus, by thread, and their sums over slots of time. */
import { heaviestLabel, PROGRAM_KEYS } from "views/page/data/labels.js";
import { passingSets } from "views/page/scene/selection.js";

/** @import { Label, Model } from "views/page/data/model.js" */
/** @import { Matches } from "views/page/scene/search.js" */
/** @import { State } from "views/page/scene/state.js" */

/** @typedef {{label?: Label, title: string, samples: number[], busy: number}} Lane */

/** What a thread was doing, in the order in which these are stacked. */
export const STATES = [
    { label: "", colour: "match", title: "matches the search" },
    { label: "running", colour: "state-running", title: "running" },
    { label: "runnable", colour: "state-runnable", title: "waiting for a CPU" },
    { label: "uninterruptible", colour: "state-uninterruptible", title: "uninterruptible" },
    { label: "sleeping", colour: "state-sleeping", title: "sleeping" },
];
const [MATCHED, RUNNING, SLEEPING] = [0, 1, 4];
/** The first of these labels that a sample has decides its lane. */
const LANE_KEYS = ["tid", "thread", "pid", ...PROGRAM_KEYS];

export class Activity {
    /**
     * @param {Model} model
     * @param {State["labels"]} filters
     * @param {Uint8Array | null} focused by stack
     */
    constructor(model, filters, focused) {
        this.model = model;
        this.recording = model.recordings[0];
        // Choosing a thread leaves the other lanes in place, so that the next is a click away.
        const laneKey = LANE_KEYS.find((key) => model.labelIds.has(key)) ?? "";
        const hasLane = passingSets(
            model,
            filters.filter(([key]) => key !== laneKey),
        );
        const passing = passingSets(model, filters);
        this.states = passing.map((_, set) => {
            const state = model.findLabel(set, "state")?.value;
            return Math.max(
                RUNNING,
                STATES.findIndex(({ label }) => label === state),
            );
        });
        const labels = passing.map((_, set) => model.findLabel(set, laneKey));

        /** @type {Map<Label | undefined, Lane>} */
        const lanes = new Map();
        /** @type {number[]} */
        const samples = [];
        const { labelSets, stacks, times, lengths } = this.recording;
        labelSets.forEach((set, sample) => {
            if (!hasLane[set] || isNaN(times[sample]) || (focused && !focused[stacks[sample]]))
                return;
            const label = labels[set];
            let lane = lanes.get(label);
            if (!lane) lanes.set(label, (lane = { label, title: "", samples: [], busy: 0 }));
            lane.samples.push(sample);
            if (this.states[set] !== SLEEPING) lane.busy += lengths[sample];
            if (passing[set]) samples.push(sample);
        });
        this.lanes = [...lanes.values()].sort(
            (left, right) =>
                right.busy - left.busy || (left.label?.number ?? 0) - (right.label?.number ?? 0),
        );
        /** A sampled wait stands for several, so it can overlap what its thread did next. */
        this.mostThreads = laneKey === "tid" ? lanes.size : Infinity;
        for (const lane of this.lanes) lane.title = this.title(lane);

        // Running and sleeping add up to a constant, which would make a flat overview.
        const stateOf = (/** @type {number} */ sample) => this.states[labelSets[sample]];
        this.overview = samples.some((sample) => stateOf(sample) === RUNNING)
            ? samples.filter((sample) => stateOf(sample) !== SLEEPING)
            : samples;
        this.overviewTitle = this.overview.length < samples.length ? "awake" : "all";
    }

    /** @param {Lane} lane */
    title({ label, samples }) {
        const { model } = this;
        const { lengths, labelSets } = this.recording;
        /** @type {Map<number, number>} */
        const spent = new Map();
        for (const sample of samples) {
            spent.set(labelSets[sample], (spent.get(labelSets[sample]) ?? 0) + lengths[sample]);
        }
        const [program, thread] = [PROGRAM_KEYS, ["thread"]].map(
            (keys) => heaviestLabel(model, spent, keys).label,
        );
        const isAlone = program && model.labelIds.get(program.key)?.size === 1;
        const shown = (isAlone ? [thread ?? program] : [program, thread]).map((it) => it?.text);
        const name = [...new Set(shown)].filter(Boolean).join(" / ");
        return name || (label ? label.key : "samples");
    }

    /**
     * For each state, the mean number of threads in it during each slot.
     * @param {number[]} samples
     * @param {{from: number, step: number, count: number}} slots
     * @param {Matches | null} matches
     */
    sum(samples, { from, step, count }, matches) {
        const { times, lengths, labelSets, stacks } = this.recording;
        const sums = STATES.map(() => new Float32Array(count));
        for (const sample of samples) {
            const start = Math.max(0, (times[sample] - from) / step);
            const end = Math.min(count, (times[sample] + lengths[sample] - from) / step);
            if (end <= start) continue;
            const set = labelSets[sample];
            const isMatch = matches?.hasStack(stacks[sample], matches.groups[set]);
            const state = isMatch ? MATCHED : this.states[set];
            for (let slot = Math.floor(start); slot < end; slot++) {
                sums[state][slot] += Math.min(end, slot + 1) - Math.max(start, slot);
            }
        }
        const totals = new Float32Array(count).map((_, slot) =>
            sums.reduce((total, values) => total + values[slot], 0),
        );
        const peak = totals.reduce((most, total) => Math.max(most, total), 0);
        return {
            states: sums,
            matched: sums[MATCHED],
            totals,
            peak: Math.min(peak, this.mostThreads),
        };
    }

    /**
     * The sample that is under way at a moment, or else the nearest within `reach`.
     * @param {number[]} samples
     * @param {number} time
     * @param {number} reach
     */
    sampleAt(samples, time, reach) {
        const { times, lengths } = this.recording;
        let found;
        for (const sample of samples) {
            const distance = Math.max(times[sample] - time, time - times[sample] - lengths[sample]);
            if (distance < reach) [found, reach] = [sample, distance];
        }
        return found;
    }
}
