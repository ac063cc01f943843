/** The chart of time by process or service: its legend, its tooltip, and choosing ranges in it. */
import * as model from "serve/home/activity.js";
import { refillOnChange, toggle } from "serve/home/controls.js";
import { LEFT, paint } from "serve/home/paint.js";
import { SECOND, formatRange } from "serve/home/times.js";
import { readView } from "serve/home/view.js";
import { forgetColours, pointerIn } from "views/page/common/canvas.js";
import { element, find, findAs } from "views/page/common/dom.js";
import { clamp, printable } from "views/page/common/format.js";
import { hideTooltip, showTooltip } from "views/page/common/tooltip.js";

/** @typedef {import("serve/home/api.js").Range} Range */
/** @typedef {import("serve/home/view.js").View} View */
/** @typedef {(changes: Partial<View>, isFinal?: boolean) => void} Change */

const COLOURS = 9;
const LEAST_DRAG = 4;
const REST = "process-rest";
const STEPS_BY_KEY = new Map([
    ["ArrowLeft", -1],
    ["ArrowRight", 1],
    ["PageUp", -10],
    ["PageDown", 10],
    ["Home", -Infinity],
    ["End", Infinity],
]);

export class Chart {
    #activity = model.NO_ACTIVITY;
    #view = readView();
    /** @type {{ x: number, role: "range" | "base" } | null} */
    #drag = null;
    /** Whether Shift and a key move the range's start, rather than its end. */
    #movesStart = true;
    /** @type {(string | undefined)[]} by colour, so that a name keeps its own while in sight */
    #owners = Array.from({ length: COLOURS });
    #canvas = findAs("chart-canvas", HTMLCanvasElement);
    #change;

    /** @param {Change} change */
    constructor(change) {
        this.#change = change;
        this.#canvas.addEventListener("pointerdown", (event) => this.#press(event));
        this.#canvas.addEventListener("pointermove", (event) => this.#move(event));
        this.#canvas.addEventListener("pointerup", (event) => this.#release(event));
        this.#canvas.addEventListener("pointercancel", () => (this.#drag = null));
        this.#canvas.addEventListener("pointerleave", hideTooltip);
        this.#canvas.addEventListener("keydown", (event) => this.#takeKey(event));
        new ResizeObserver(() => this.#draw()).observe(find("chart"));
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
            forgetColours();
            this.#draw();
        });
    }

    get isDragging() {
        return this.#drag !== null;
    }

    get #shown() {
        return model.shownRange(this.#activity, this.#view);
    }

    get #unit() {
        return this.#activity.sampleType === "cpu" ? "CPUs" : "threads";
    }

    /**
     * @param {import("serve/home/api.js").Activity} activity
     * @param {View} view
     */
    show(activity, view) {
        this.#activity = activity;
        this.#view = view;
        const names = model.grouping(activity, view).series.map(({ name }) => name);
        const owners = this.#owners.map((name) => names.find((each) => each === name));
        for (const name of names)
            if (!owners.includes(name)) owners[owners.indexOf(undefined)] = name;
        this.#owners = owners;
        this.#fillLegend();
        this.#draw();
    }

    #draw() {
        const { clientWidth, clientHeight } = find("chart");
        const { start, step, oldest, newest, totals } = this.#activity;
        const { only, range, base } = this.#view;
        if (!oldest) return;
        const layers = this.#layers().filter(
            (layer) => !only || (layer.name === only.name && layer.colour !== REST),
        );
        paint(this.#canvas, clientWidth, clientHeight, {
            ...{ start, step, totals, layers, range, base },
            shown: this.#shown,
            held: { from: oldest, to: newest },
            unit: this.#unit,
        });
    }

    /** @returns {import("serve/home/paint.js").Layer[]} */
    #layers() {
        const { series } = model.grouping(this.#activity, this.#view);
        const rest = this.#activity.totals.map((total, index) => {
            const named = series.reduce((sum, { values }) => sum + (values[index] ?? 0), 0);
            // The server rounds to four digits.
            return total && (total - named > total / 500 ? total - named : 0);
        });
        return [
            ...series.map((each) => ({
                ...each,
                colour: `process-${this.#owners.indexOf(each.name)}`,
            })),
            { name: "others", colour: REST, values: rest },
        ];
    }

    #fillLegend() {
        const { only } = this.#view;
        const { key } = model.grouping(this.#activity, this.#view);
        const entries = this.#layers()
            .filter(({ colour, values }) => colour !== REST || values.some(Boolean))
            .map(({ name, colour }) => ({ name, colour, isButton: colour !== REST }));
        // One that did nothing in this time stays chosen, and must stay in reach.
        if (only && !entries.some(({ name, isButton }) => isButton && name === only.name))
            entries.unshift({ name: only.name, colour: REST, isButton: true });
        refillOnChange("legend", [entries, key, only], () =>
            entries.map(({ name, colour, isButton }) => {
                const swatch = element("span", "swatch");
                swatch.style.background = `var(--${colour})`;
                if (!isButton) return element("span", "rest", swatch, name);
                const isChosen = name === only?.name;
                const choose = () => this.#change({ only: isChosen ? null : { key, name } });
                const entry = toggle(isChosen, choose, swatch, printable(name));
                return Object.assign(entry, { title: `Only this ${key}` });
            }),
        );
    }

    /** @param {number} x */
    #timeAt(x) {
        const { from, to } = this.#shown;
        return from + (to - from) * clamp((x - LEFT) / (this.#canvas.clientWidth - LEFT), 0, 1);
    }

    /** @param {number} time */
    #stepOf(time) {
        return Math.floor((time - this.#activity.start) / this.#activity.step);
    }

    /**
     * A drag gives whole seconds, unless the chart is zoomed far in. A click gives one step.
     * @param {number} start
     * @param {number} end
     */
    #rangeBetween(start, end) {
        if (Math.abs(end - start) < LEAST_DRAG)
            return model.stepRange(this.#activity, this.#stepOf(this.#timeAt(start)));
        const grain = this.#shown.to - this.#shown.from < 30 * SECOND ? 10 : SECOND;
        const [from, to] = [Math.min(start, end), Math.max(start, end)].map(
            (x) => Math.round(this.#timeAt(x) / grain) * grain,
        );
        return model.withinHistory(this.#activity, { from, to: Math.max(to, from + grain) });
    }

    /** @param {PointerEvent} event */
    #press(event) {
        if (event.button !== 0) return;
        const isBase = this.#view.range && (this.#view.wantsBase || event.shiftKey);
        this.#drag = { x: pointerIn(this.#canvas, event).x, role: isBase ? "base" : "range" };
        this.#canvas.setPointerCapture(event.pointerId);
        hideTooltip();
    }

    /** @param {PointerEvent} event */
    #move(event) {
        const { x } = pointerIn(this.#canvas, event);
        if (!this.#drag) return showTooltip(event, x < LEFT ? [] : this.#describe(x));
        this.#change({ [this.#drag.role]: this.#rangeBetween(this.#drag.x, x) }, false);
    }

    /** @param {PointerEvent} event */
    #release(event) {
        if (!this.#drag) return;
        this.#move(event);
        this.#drag = null;
        this.#change({ wantsBase: false, base: this.#view.range && this.#view.base });
    }

    /**
     * As in a text: a key goes to one step, and with Shift it moves one end of the range.
     * @param {KeyboardEvent} event
     */
    #takeKey(event) {
        if (event.key === "Enter") return find("open").click();
        const steps = STEPS_BY_KEY.get(event.key);
        const { start, step, totals } = this.#activity;
        if (!steps || !totals.length || event.altKey || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        const role = this.#view.wantsBase ? "base" : "range";
        const present = this.#view[role] ?? this.#view.range;
        const last = totals.length - 1;
        const ends = present
            ? [present.from, present.to - 1].map((time) => this.#stepOf(time))
            : [last, last];
        const [moving, fixed] = this.#movesStart ? ends : ends.reverse();
        const head = clamp(moving + (present || event.shiftKey || steps < -1 ? steps : 0), 0, last);
        const anchor = event.shiftKey && this.#view[role] === present ? fixed : head;
        this.#movesStart = head <= anchor;
        const from = start + Math.min(head, anchor) * step;
        const to = start + (Math.max(head, anchor) + 1) * step;
        const range = model.withinHistory(this.#activity, { from, to });
        if (range) this.#change({ [role]: range });
    }

    /** @param {number} x */
    #describe(x) {
        const index = this.#stepOf(this.#timeAt(x));
        const range = model.stepRange(this.#activity, index);
        const total = this.#activity.totals[index];
        if (!range || total === undefined) return [];
        const others = model.otherTypesAt(this.#activity, index).map(model.typeName).join(", ");
        if (total === null)
            return [
                formatRange(range),
                others ? `Sampled as: ${printable(others)}` : "Not sampled",
            ];
        const lines = this.#layers()
            .map(({ name, values }) => ({ name, value: values[index] ?? 0 }))
            .filter(({ value }) => value >= 0.005)
            .sort((left, right) => right.value - left.value)
            .map(({ name, value }) => `${value.toFixed(2)}  ${printable(name)}`);
        return [`${formatRange(range)}: ${total.toFixed(2)} ${this.#unit}`, ...lines];
    }
}
