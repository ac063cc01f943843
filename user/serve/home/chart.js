/** The chart of time by process: its legend, its tooltip, and dragging ranges across it. */
import { LEFT, paint } from "serve/home/paint.js";
import { SECOND, formatRange } from "serve/home/times.js";
import { forgetColours, pointerIn } from "views/page/canvas.js";
import { button, element, find, findAs, refill } from "views/page/dom.js";
import { clamp, printable } from "views/page/format.js";
import { hideTooltip, showTooltip } from "views/page/tooltip.js";

/** @typedef {import("serve/home/api.js").Range} Range */
/** @typedef {import("serve/home/api.js").Activity} Activity */

const COLOURS = 9;
const LEAST_DRAG = 4;
const REST = "process-rest";

export class Chart {
    /** @type {Activity} */
    activity = { oldest: 0, newest: 0, start: 0, step: 1, totals: [], processes: [] };
    shown = { from: 0, to: 1 };
    unit = "CPUs";
    /** @type {Range | null} */
    range = null;
    /** @type {Range | null} */
    base = null;
    /** Whether the next drag chooses the base. */
    wantsBase = false;
    /** @type {string | null} the one process that is shown */
    process = null;
    /** @type {{ x: number, role: "range" | "base" } | null} */
    drag = null;
    /** @type {(string | undefined)[]} by colour, so that a process keeps its own while in sight */
    #owners = Array.from({ length: COLOURS });
    #canvas = findAs("chart-canvas", HTMLCanvasElement);
    #onChange;

    /** @param {() => void} onChange called when the user has chosen something */
    constructor(onChange) {
        this.#onChange = onChange;
        this.#canvas.addEventListener("pointerdown", (event) => this.#press(event));
        this.#canvas.addEventListener("pointermove", (event) => this.#move(event));
        this.#canvas.addEventListener("pointerup", (event) => this.#release(event));
        this.#canvas.addEventListener("pointercancel", () => (this.drag = null));
        this.#canvas.addEventListener("pointerleave", hideTooltip);
        new ResizeObserver(() => this.draw()).observe(find("chart"));
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
            forgetColours();
            this.draw();
        });
    }

    /**
     * @param {Activity} activity
     * @param {Range} shown
     */
    show(activity, shown) {
        this.activity = activity;
        this.shown = shown;
        const names = activity.processes.map(({ name }) => name);
        const owners = this.#owners.map((name) => names.find((each) => each === name));
        for (const name of names)
            if (!owners.includes(name)) owners[owners.indexOf(undefined)] = name;
        this.#owners = owners;
        if (!names.some((name) => name === this.process)) this.process = null;
        this.#fillLegend();
    }

    draw() {
        const { clientWidth, clientHeight } = find("chart");
        const { start, step, oldest, newest } = this.activity;
        const { shown, unit, range, base } = this;
        const layers = this.#layers().filter(
            (layer) =>
                this.process === null || (layer.name === this.process && layer.colour !== REST),
        );
        const held = { from: oldest, to: newest };
        const picture = { shown, start, step, held, layers, unit, range, base };
        if (oldest) paint(this.#canvas, clientWidth, clientHeight, picture);
    }

    /** @returns {import("serve/home/paint.js").Layer[]} */
    #layers() {
        const { processes, totals } = this.activity;
        const rest = totals.map((total, index) => {
            const named = processes.reduce((sum, { values }) => sum + (values[index] ?? 0), 0);
            // The server rounds to four digits.
            return total && (total - named > total / 500 ? total - named : 0);
        });
        return [
            ...processes.map((process) => ({
                ...process,
                colour: `process-${this.#owners.indexOf(process.name)}`,
            })),
            { name: "others", colour: REST, values: rest },
        ];
    }

    #fillLegend() {
        const entries = this.#layers().map(({ name, colour, values }) => {
            const swatch = element("span", "swatch");
            swatch.style.background = `var(--${colour})`;
            if (colour === REST)
                return values.some(Boolean) && element("span", "rest", swatch, name);
            const entry = button("", () => this.#toggleProcess(name), swatch, printable(name));
            entry.title = "Only this process";
            entry.ariaPressed = String(name === this.process);
            return entry;
        });
        refill(find("legend"), ...entries);
    }

    /** @param {string} name */
    #toggleProcess(name) {
        this.process = name === this.process ? null : name;
        this.#fillLegend();
        this.#onChange();
    }

    /** @param {number} x */
    #timeAt(x) {
        const { from, to } = this.shown;
        return from + (to - from) * clamp((x - LEFT) / (this.#canvas.clientWidth - LEFT), 0, 1);
    }

    /**
     * @param {number} from
     * @param {number} to
     * @returns {Range | null}
     */
    #withinHistory(from, to) {
        const { oldest, newest } = this.activity;
        const range = { from: Math.max(from, oldest), to: Math.min(to, newest) };
        return range.from < range.to ? range : null;
    }

    /** @param {number} x */
    #stepAt(x) {
        const { start, step } = this.activity;
        const index = Math.floor((this.#timeAt(x) - start) / step);
        const from = start + index * step;
        return { index, range: this.#withinHistory(from, from + step) };
    }

    /**
     * A drag gives whole seconds, unless the chart is zoomed far in. A click gives one step.
     * @param {number} from
     * @param {number} to
     */
    #rangeBetween(from, to) {
        if (Math.abs(to - from) < LEAST_DRAG) return this.#stepAt(from).range;
        const grain = this.shown.to - this.shown.from < 30 * SECOND ? 10 : SECOND;
        const [first, last] = [Math.min(from, to), Math.max(from, to)].map(
            (x) => Math.round(this.#timeAt(x) / grain) * grain,
        );
        return this.#withinHistory(first, Math.max(last, first + grain));
    }

    /** @param {PointerEvent} event */
    #press(event) {
        if (event.button !== 0) return;
        const isBase = this.range && (this.wantsBase || event.shiftKey);
        this.drag = { x: pointerIn(this.#canvas, event).x, role: isBase ? "base" : "range" };
        this.#canvas.setPointerCapture(event.pointerId);
        hideTooltip();
    }

    /** @param {PointerEvent} event */
    #move(event) {
        const { x } = pointerIn(this.#canvas, event);
        if (!this.drag) return showTooltip(event, x < LEFT ? [] : this.#describe(x));
        this[this.drag.role] = this.#rangeBetween(this.drag.x, x);
        this.#onChange();
    }

    /** @param {PointerEvent} event */
    #release(event) {
        if (!this.drag) return;
        this.wantsBase = false;
        this.#move(event);
        this.drag = null;
    }

    /** @param {number} x */
    #describe(x) {
        const { index, range } = this.#stepAt(x);
        const total = this.activity.totals[index];
        if (!range || total === undefined) return [];
        if (total === null) return [formatRange(range), "Not sampled"];
        const lines = this.#layers()
            .map(({ name, values }) => ({ name, value: values[index] ?? 0 }))
            .filter(({ value }) => value >= 0.005)
            .sort((left, right) => right.value - left.value)
            .map(({ name, value }) => `${value.toFixed(2)}  ${printable(name)}`);
        return [`${formatRange(range)}: ${total.toFixed(2)} ${this.unit}`, ...lines];
    }
}
