/** The curve of minimum mutator utilization, over the length of the window. */
import { colour, pointerIn, prepareCanvas } from "views/page/common/canvas.js";
import { find, findAs } from "views/page/common/dom.js";
import { clamp, formatDuration, formatShare } from "views/page/common/format.js";
import { hideTooltip, showTooltip } from "views/page/common/tooltip.js";
import { Utilization, collectingStretches } from "views/page/scene/utilization.js";

/** @typedef {{length: number, paused: number, all: number}} CurvePoint `all` may be NaN */

const SHORTEST_WINDOW = 10_000;
/** Over fewer periods, the curve would show the sampling and not the collector. */
const PERIODS_RESOLVED = 10;
const POINTS = 60;
const [LEFT, TOP, BOTTOM] = [36, 6, 16];

export class UtilizationChart {
    /** @param {import("views/page/scene/scene.js").Scene} scene */
    constructor(scene) {
        this.scene = scene;
        this.canvas = findAs("utilization-canvas", HTMLCanvasElement);
        /** @type {CurvePoint[]} */
        this.curve = [];
        const { period, periodUnit, types } = scene.model.recordings[0];
        const hasCpu = types.some(({ name }) => name === "cpu" || name === "wall");
        const isTimed = hasCpu && periodUnit === "nanoseconds";
        this.resolution = isTimed ? PERIODS_RESOLVED * period : Infinity;
        const limit = isTimed
            ? `Samples ${formatDuration(period)} apart resolve the collector's CPU time from ` +
              `${formatDuration(this.resolution)} up. Dashed: pauses alone.`
            : "For pauses alone, as this profile has no samples of CPU time.";
        find("utilization-note").textContent = `Minimum mutator utilization, by window. ${limit}`;
        this.canvas.addEventListener("pointermove", (event) =>
            showTooltip(event, this.describe(pointerIn(this.canvas, event).x)),
        );
        this.canvas.addEventListener("pointerleave", hideTooltip);
    }

    /**
     * @param {import("views/page/data/collector_log.js").CollectorLog} log
     * @param {number[]} range
     */
    measure(log, range) {
        const { memo, model } = this.scene;
        const collecting = memo.get("collecting", [log], () => collectingStretches(model, log.pid));
        const [paused, all] = [[], collecting].map((each) => new Utilization(log, each, range));
        const longest = range[1] - range[0];
        const shortest = Math.min(SHORTEST_WINDOW, longest / 10);
        return Array.from({ length: POINTS + 1 }, (_, index) => {
            const length = Math.min(
                longest,
                Math.round(shortest * (longest / shortest) ** (index / POINTS)) || 1,
            );
            const isResolved = length >= this.resolution;
            return {
                length,
                paused: paused.worst(length),
                all: isResolved ? all.worst(length) : NaN,
            };
        });
    }

    /** @param {import("views/page/data/collector_log.js").CollectorLog} log */
    show(log) {
        const { memo, state, window } = this.scene;
        const chosen = state.range.map((seconds) => seconds * 1e9);
        const range = chosen[0] < chosen[1] ? chosen : window;
        this.curve = memo.get("utilization", [log, String(range)], () => this.measure(log, range));
        const { clientWidth, clientHeight } = find("utilization-plot");
        const context = prepareCanvas(this.canvas, clientWidth, clientHeight);
        const [width, height] = [clientWidth - LEFT, clientHeight - TOP - BOTTOM];
        this.paintAxes(context, width, height);
        context.strokeStyle = colour("accent");
        for (const key of /** @type {const} */ (["paused", "all"])) {
            context.setLineDash(key === "paused" ? [3, 3] : []);
            context.lineWidth = key === "paused" ? 1 : 2;
            context.beginPath();
            this.curve.forEach((point, index) =>
                context.lineTo(LEFT + (width * index) / POINTS, TOP + height * (1 - point[key])),
            );
            context.stroke();
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {number} width
     * @param {number} height
     */
    paintAxes(context, width, height) {
        context.fillStyle = colour("panel");
        context.fillRect(LEFT, TOP, width, height);
        context.fillStyle = colour("faint");
        context.fillText("100%", 0, TOP + 2);
        context.fillText("0%", 0, TOP + height - 4);
        const [least, most] = [0, POINTS].map((index) => Math.log10(this.curve[index].length));
        const step = Math.ceil((60 * (most - least)) / Math.max(1, width)) || 1;
        for (let power = Math.ceil(least); power < most; power += step) {
            const x = LEFT + (width * (power - least)) / (most - least);
            const text = formatDuration(10 ** power).replace(/\.0+/, "");
            context.fillRect(x, TOP + height, 1, BOTTOM - 3);
            if (x + 3 + context.measureText(text).width <= LEFT + width)
                context.fillText(text, x + 3, TOP + height + BOTTOM / 2);
        }
    }

    /** @param {number} x */
    describe(x) {
        const across = clamp((x - LEFT) / (this.canvas.clientWidth - LEFT), 0, 1);
        const { length, paused, all } = this.curve[Math.round(across * POINTS)];
        return [
            `In the worst ${formatDuration(length)}, the program had`,
            `${formatShare(paused, 1)} of the time between pauses`,
            isNaN(all)
                ? "Samples cannot resolve the collector's CPU time here"
                : `${formatShare(all, 1)} of its processors`,
        ];
    }
}
