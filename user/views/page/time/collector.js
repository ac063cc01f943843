/** Go's collector under the timeline: its cycles and pauses, the heap, and the goroutines. */
import { GUTTER } from "views/page/time/axis.js";
import { colour, fitText, pointerIn, prepareCanvas } from "views/page/common/canvas.js";
import { readCollectorLogs } from "views/page/data/collector_log.js";
import { find, findAs } from "views/page/common/dom.js";
import { formatDuration, formatOffset, formatValue } from "views/page/common/format.js";
import { hideTooltip, showTooltip } from "views/page/common/tooltip.js";
import { UtilizationChart } from "views/page/time/utilization_chart.js";

/** @import { CollectorLog, Stretch } from "views/page/data/collector_log.js" */
/** @typedef {{top: number, height: number}} Row */
/** @typedef {"inUse" | "live" | "goal" | "goroutines"} Measure */

const CYCLES = { top: 4, height: 14 };
const HEAP = { top: 20, height: 40 };
const GOROUTINES = { top: 62, height: 16 };
const HEIGHT = GOROUTINES.top + GOROUTINES.height;
/** @type {[Measure, title: string, colour: string][]} */
const HEAP_CURVES = [
    ["inUse", "in use", "less"],
    ["live", "live", "state-running"],
    ["goal", "goal", "heat"],
];
const KEY = [
    "Yellow: a collection. Red: its pauses, when the program stood still.",
    "A collection starts as the heap in use nears its goal, and leaves what is live.",
];
/** How near the pointer must be to a cycle, in pixels. */
const REACH = 3;

export class Collector {
    /** @param {import("views/page/scene/scene.js").Scene} scene */
    constructor(scene) {
        const { model } = scene;
        this.scene = scene;
        this.canvas = findAs("collector-canvas", HTMLCanvasElement);
        this.logs = model.span && !model.isDiff ? readCollectorLogs(model.recordings[0]) : null;
        this.utilization = new UtilizationChart(scene);
        this.canvas.addEventListener("pointermove", (event) =>
            showTooltip(event, this.describe(pointerIn(this.canvas, event).x)),
        );
        this.canvas.addEventListener("pointerleave", hideTooltip);
        const observer = new ResizeObserver(() => this.paint());
        for (const id of ["timeline", "utilization-plot"]) observer.observe(find(id));
    }

    /** Of the Go processes that pass the filter, the one with the most samples. */
    get log() {
        const { logs, scene } = this;
        if (!logs?.size) return undefined;
        return scene.memo.get("collector", [scene.selection], () => {
            const chosen = scene.store.filterOn("pid");
            return [...scene.selection.weightsByLabel("pid").values]
                .filter(
                    ([label]) => logs.has(label.number) && (chosen ?? label.value) === label.value,
                )
                .sort((left, right) => right[1].weight - left[1].weight)
                .map(([label]) => logs.get(label.number))
                .at(0);
        });
    }

    get width() {
        return Math.max(1, find("timeline").clientWidth - GUTTER);
    }

    /** @param {number} time */
    place(time) {
        const [from, to] = this.scene.window;
        return GUTTER + (this.width * (time - from)) / (to - from);
    }

    render() {
        const log = this.scene.state.timeline === "lanes" && this.log;
        this.canvas.hidden = !log;
        find("utilization").hidden = !log || !log.cycles.length;
        this.paint();
    }

    paint() {
        const { log, width } = this;
        if (!log || this.canvas.hidden) return;
        const context = prepareCanvas(this.canvas, GUTTER + width, HEIGHT);
        const [heapPeak, goroutinePeak] = [
            log.readings.reduce((most, { inUse, goal }) => Math.max(most, inUse, goal), 1),
            log.readings.reduce((most, { goroutines }) => Math.max(most, goroutines), 1),
        ];
        this.paintCaptions(context, log, heapPeak, goroutinePeak);
        context.rect(GUTTER, 0, width, HEIGHT);
        context.clip();
        context.fillStyle = colour("panel");
        for (const { top, height } of [CYCLES, HEAP, GOROUTINES])
            context.fillRect(GUTTER, top, width, height);
        context.fillStyle = colour("state-runnable");
        for (const { time } of log.cycles) this.paintStretch(context, time, 0);
        context.fillStyle = colour("state-uninterruptible");
        for (const pause of log.cycles.flatMap(({ pauses }) => pauses))
            this.paintStretch(context, pause, CYCLES.height / 2);
        for (const [measure, , name] of HEAP_CURVES) {
            context.strokeStyle = colour(name);
            this.paintCurve(context, log, measure, HEAP, heapPeak);
        }
        context.strokeStyle = colour("accent");
        this.paintCurve(context, log, "goroutines", GOROUTINES, goroutinePeak);
        if (log.cycles.length) this.utilization.show(log);
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {CollectorLog} log
     * @param {number} heapPeak
     * @param {number} goroutinePeak
     */
    paintCaptions(context, { pid, cycles }, heapPeak, goroutinePeak) {
        const captions = new Map([
            [CYCLES, `${cycles.length} Go collections${this.logs?.size === 1 ? "" : ` in ${pid}`}`],
            [HEAP, `heap (up to ${formatValue(heapPeak, "bytes")})`],
            [GOROUTINES, `goroutines (peak ${formatValue(goroutinePeak, "count")})`],
        ]);
        this.canvas.ariaLabel = `Go's collector: ${[...captions.values()].join(", ")}`;
        context.fillStyle = colour("faint");
        for (const [{ top }, caption] of captions)
            context.fillText(fitText(context, caption, GUTTER - 4), 0, top + 8);
        let x = 0;
        for (const [, title, name] of HEAP_CURVES) {
            context.fillStyle = colour(name);
            context.fillRect(x, HEAP.top + 24, 8, 2);
            context.fillStyle = colour("faint");
            context.fillText(title, x + 11, HEAP.top + 25);
            x += context.measureText(title).width + 20;
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Stretch} stretch
     * @param {number} drop from the top of the row
     */
    paintStretch(context, stretch, drop) {
        const [left, right] = stretch.map((time) => this.place(time));
        context.fillRect(left, CYCLES.top + drop, Math.max(1, right - left), CYCLES.height - drop);
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {CollectorLog} log
     * @param {Measure} measure
     * @param {Row} row
     * @param {number} peak
     */
    paintCurve(context, { readings }, measure, { top, height }, peak) {
        context.beginPath();
        for (const reading of readings) {
            const y = top + 1 + (height - 2) * (1 - reading[measure] / peak);
            // While the collector is off, there is no goal.
            if (measure !== "goal" || reading.goal) context.lineTo(this.place(reading.time), y);
        }
        context.stroke();
    }

    /** @param {number} x */
    describe(x) {
        const { log } = this;
        if (!log) return [];
        if (x < GUTTER) return [`Go's garbage collector in process ${log.pid}`, ...KEY];
        const [from, to] = this.scene.window;
        const perPixel = (to - from) / this.width;
        const time = from + (x - GUTTER) * perPixel;
        const lines = [`Go's collector at ${formatOffset(time, perPixel)}`];
        const cycle = log.cycles.find(
            ({ time: [start, end] }) =>
                x > this.place(start) - REACH && x < this.place(end) + REACH,
        );
        if (cycle) {
            const took = `took ${formatDuration(cycle.time[1] - cycle.time[0])} and `;
            const paused = `paused the program for ${formatDuration(cycle.pause)}`;
            lines.push(
                `Collection ${cycle.number} ${cycle.pauses.length > 1 ? took : ""}${paused}`,
            );
        }
        const reading = log.readings.filter((each) => each.time <= time).at(-1);
        if (!reading) return lines;
        const heap = HEAP_CURVES.filter(([measure]) => reading[measure]).map(
            ([measure, title]) => `${formatValue(reading[measure], "bytes")} ${title}`,
        );
        return [
            ...lines,
            heap.join(", "),
            `${formatValue(reading.goroutines, "count")} goroutines`,
        ];
    }
}
