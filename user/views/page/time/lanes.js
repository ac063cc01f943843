/** The timeline as a lane for each thread, under an overview of them all. */
import { STATES } from "views/page/scene/activity.js";
import { AXIS_HEIGHT, GUTTER, paintAxis } from "views/page/time/axis.js";
import { colour, fitText } from "views/page/common/canvas.js";
import { clamp, formatDuration, formatOffset } from "views/page/common/format.js";
import { WAIT_LENGTH } from "views/page/data/model.js";

/** @import { Activity, Lane } from "views/page/scene/activity.js" */
/** @import { Scene } from "views/page/scene/scene.js" */
/** @import { Point } from "views/page/time/timeline.js" */

const HEADER_HEIGHT = AXIS_HEIGHT + 32;
const LANE_HEIGHT = 16;
const FRAMES_IN_TOOLTIP = 6;

export class Lanes {
    /**
     * @param {Scene} scene
     * @param {number} width
     */
    constructor(scene, width) {
        this.scene = scene;
        this.activity = scene.activity;
        const [from, to] = scene.window;
        this.slots = { from, step: (to - from) / width, count: width };
        /** @type {Map<number[], ReturnType<Activity["sum"]>>} */
        this.sums = new Map();
        this.scrollTop = 0;
        this.height = HEADER_HEIGHT + this.activity.lanes.length * LANE_HEIGHT;
    }

    /** @param {number[]} samples */
    sum(samples) {
        const sums =
            this.sums.get(samples) ?? this.activity.sum(samples, this.slots, this.scene.matches);
        this.sums.set(samples, sums);
        return sums;
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {number[]} range
     * @param {{scrollTop: number, height: number}} view
     */
    paint(context, range, { scrollTop, height }) {
        const { from, step, count } = this.slots;
        this.scrollTop = scrollTop;
        this.activity.lanes.forEach((lane, index) => {
            const top = HEADER_HEIGHT + index * LANE_HEIGHT - scrollTop;
            if (top + LANE_HEIGHT > HEADER_HEIGHT && top < height)
                this.paintLane(context, lane, top);
        });
        context.clearRect(0, 0, GUTTER + count, HEADER_HEIGHT);
        paintAxis(context, from, step, count);
        const overview = this.sum(this.activity.overview);
        const room = HEADER_HEIGHT - AXIS_HEIGHT - 3;
        this.paintSums(context, overview, AXIS_HEIGHT, room, overview.peak);
        context.fillStyle = colour("faint");
        const caption = `${this.activity.overviewTitle} (peak ${overview.peak.toFixed(1)} threads)`;
        context.fillText(caption, 0, AXIS_HEIGHT + room / 2);
        if (range.length) this.paintRange(context, range, height);
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Lane} lane
     * @param {number} top
     */
    paintLane(context, { label, title, samples }, top) {
        const chosen = label && this.scene.store.filterOn(label.key);
        const middle = top + LANE_HEIGHT / 2;
        context.globalAlpha = chosen === undefined || chosen === label?.value ? 1 : 0.35;
        const number = label && !isNaN(label.number) ? label.text : "";
        const room = GUTTER - 8 - context.measureText(number).width;
        context.fillStyle = colour("faint");
        context.fillText(number, room, middle);
        context.fillStyle = colour("text");
        context.fillText(fitText(context, title, room - 4), 0, middle);
        this.paintSums(context, this.sum(samples), top, LANE_HEIGHT - 2, 1);
        context.globalAlpha = 1;
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {ReturnType<Activity["sum"]>} sums
     * @param {number} top
     * @param {number} height
     * @param {number} full the sum that fills the height
     */
    paintSums(context, { states, totals }, top, height, full) {
        const alpha = context.globalAlpha;
        context.fillStyle = colour("panel");
        context.fillRect(GUTTER, top, totals.length, height);
        const floors = new Float32Array(totals.length).fill(top + height);
        states.forEach((values, state) => {
            context.fillStyle = colour(STATES[state].colour);
            context.globalAlpha = alpha * (this.scene.matches && state ? 0.35 : 1);
            values.forEach((value, x) => {
                if (!value) return;
                const tall = (height * value) / Math.max(full, totals[x]);
                floors[x] -= tall;
                context.fillRect(GUTTER + x, floors[x], 1, tall);
            });
        });
        context.globalAlpha = alpha;
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {number[]} range
     * @param {number} height
     */
    paintRange(context, range, height) {
        const { from, step, count } = this.slots;
        const [left, right] = range.map((time) => clamp((time - from) / step, 0, count));
        context.fillStyle = colour("veil");
        context.fillRect(GUTTER, AXIS_HEIGHT, left, height);
        context.fillRect(GUTTER + right, AXIS_HEIGHT, count - right, height);
        context.fillStyle = colour("accent");
        context.fillRect(GUTTER + left - 1, AXIS_HEIGHT, 1.5, height);
        context.fillRect(GUTTER + right - 0.5, AXIS_HEIGHT, 1.5, height);
        context.fillRect(GUTTER + left, AXIS_HEIGHT - 2, right - left, 2);
    }

    /**
     * The time that a point stands for, from and to.
     * @param {Point} point
     */
    timesAt({ x }) {
        const time = this.slots.from + clamp(x - GUTTER, 0, this.slots.count) * this.slots.step;
        return [time, time];
    }

    /**
     * @param {Point} point
     * @returns {Lane | undefined}
     */
    laneAt({ y }) {
        if (y < HEADER_HEIGHT) return undefined;
        return this.activity.lanes[Math.floor((y + this.scrollTop - HEADER_HEIGHT) / LANE_HEIGHT)];
    }

    /** @param {Point} point */
    click(point) {
        const label = point.x < GUTTER && this.laneAt(point)?.label;
        if (label) this.scene.store.toggleFilter(label.key, label.value);
    }

    /** @param {Point} point */
    describe(point) {
        const lane = this.laneAt(point);
        const [time] = this.timesAt(point);
        const moment = formatOffset(time, this.slots.step);
        if (!lane) return point.x < GUTTER ? [] : [moment, "Drag to select a range"];
        const title = lane.label
            ? `${lane.title} (${lane.label.key} ${lane.label.text})`
            : lane.title;
        if (point.x < GUTTER) return [title, "Click to show only this lane, or all again"];
        const sample = this.activity.sampleAt(lane.samples, time, this.slots.step);
        return [
            `${title} at ${moment}`,
            ...(sample === undefined ? [] : this.describeSample(sample)),
        ];
    }

    /** @param {number} sample */
    describeSample(sample) {
        const { model, recording, states } = this.activity;
        const set = recording.labelSets[sample];
        const wait = model.findLabel(set, "wait");
        const state = STATES[states[set]].title + (wait ? ` (${wait.text})` : "");
        const frames = [...this.scene.cut.frames(recording.stacks[sample])].map(
            (id) => model.frames[id],
        );
        // Every wait ends in the same few frames of the scheduler.
        const telling = wait ? frames.filter(({ kind }) => kind !== "kernel") : frames;
        const names = (telling.length ? telling : frames)
            .slice(-FRAMES_IN_TOOLTIP)
            .reverse()
            .map((frame, index) => (index ? "← " : "") + model.title(frame.function));
        const length = recording.lengths[sample];
        const each = model.findLabel(set, WAIT_LENGTH)?.number ?? Infinity;
        const sampled = length > 2 * each ? ` in waits of about ${formatDuration(1.5 * each)}` : "";
        return [`${state}, ${formatDuration(length)}${sampled}`, ...names];
    }
}
