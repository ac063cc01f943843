/** The home page: keeps its parts up to date, and turns what is chosen into links. */
import * as api from "serve/home/api.js";
import { Chart } from "serve/home/chart.js";
import { Recordings } from "serve/home/recordings.js";
import { DAY, HOUR, MINUTE, SECOND, formatLength, formatRange } from "serve/home/times.js";
import { acceptFiles } from "serve/home/upload.js";
import { button, element, fill, find, findAs, refill } from "views/page/dom.js";
import { clamp, printable } from "views/page/format.js";

const SHORTEST_SPAN = 3 * MINUTE;
const SPANS = new Map([
    ["5 min", 5 * MINUTE],
    ["15 min", 15 * MINUTE],
    ["1 h", HOUR],
    ["6 h", 6 * HOUR],
    ["24 h", DAY],
    ["All", 3650 * DAY],
]);

/** @type {number | api.Range} the length up to now that is shown, or a fixed range */
let span = 15 * MINUTE;
let largestUpload = Infinity;
let refreshTimer = 0;
let refreshCount = 0;
const chart = new Chart(showChoice);
const recordings = new Recordings(changeRecordings);

/**
 * @param {string} id
 * @param {string} text
 */
function notify(id, text) {
    find(id).textContent = printable(text);
    find(id).hidden = !text;
}

/** @param {api.Range} range */
function describe(range) {
    return `${formatRange(range)} (${formatLength(range.to - range.from)})`;
}

function hint() {
    if (chart.wantsBase) return "Now drag across the time to compare it with.";
    return chart.range ? "" : "Or drag across the chart to choose a range.";
}

/** With no range chosen, the links are for all that is in sight. */
function showChoice() {
    const { oldest, newest } = chart.activity;
    const inSight = {
        from: Math.max(oldest, chart.shown.from),
        to: Math.min(newest, chart.shown.to),
    };
    const range = chart.range ?? inSight;
    const base = chart.range && chart.base;
    /** @type {Record<string, string>} */
    const parameters = api.rangeParameters(range);
    if (chart.process !== null) parameters.comm = chart.process;
    const open = findAs("open", HTMLAnchorElement);
    open.href = api.address("view", {
        ...parameters,
        ...(base && api.rangeParameters(base, "base_")),
    });
    open.textContent = base ? "Open diff" : "Open flame graph";
    findAs("download", HTMLAnchorElement).href = api.address("debug/pprof/profile", parameters);
    fill(
        find("ranges"),
        chart.process !== null && `${printable(chart.process)},`,
        element(chart.range ? "strong" : "span", "", oldest ? describe(range) : "No history yet"),
        base && `against ${describe(base)}`,
    );
    find("hint").textContent = hint();
    find("compare").ariaPressed = String(chart.wantsBase);
    const visibility = {
        download: !base,
        compare: chart.range && !base,
        swap: base,
        zoom: chart.range && !base,
        clear: chart.range,
    };
    for (const [id, isVisible] of Object.entries(visibility)) find(id).hidden = !isVisible;
    chart.draw();
}

/** @param {api.State} state */
function showState(state) {
    const { oldest } = chart.activity;
    const held = oldest ? formatLength(Math.max(0, state.now - oldest)) : "no";
    const place = state.onDisk ? "on disk" : "in memory (--dir keeps it)";
    const isCpu = state.sampleType === "cpu";
    document.title = `${state.host} · bpfprof`;
    find("host").textContent = printable(state.host);
    find("about").textContent = `Sampling at ${state.rate} Hz · ${held} of history ${place}`;
    find("chart-title").textContent = `${isCpu ? "CPU" : `Time (${state.sampleType})`} by process`;
    notify("problem", state.problem && `History is not being saved: ${state.problem}`);
    chart.unit = isCpu ? "CPUs" : "threads";
    largestUpload = state.largestUpload;
    recordings.show(state, oldest);
}

/** @param {Record<string, string>} change */
async function changeRecordings(change) {
    try {
        showState(await api.changeRecordings(change));
        notify("refusal", "");
        return true;
    } catch (error) {
        notify("refusal", `Cannot ${change.action} the recording: ${api.reason(error)}`);
        return false;
    }
}

/**
 * A young history fills the chart, instead of a corner of it.
 * @param {api.Activity} activity
 */
function shownRange({ oldest, newest }) {
    if (typeof span !== "number") return span;
    return { from: newest - clamp(newest - oldest, SHORTEST_SPAN, span), to: newest };
}

/** A hidden tab asks for nothing: each refresh costs the host a little. */
async function refresh() {
    const count = ++refreshCount;
    clearTimeout(refreshTimer);
    try {
        const activity = await api.fetchActivity(
            typeof span === "number" ? { from: `-${span / SECOND}s` } : api.rangeParameters(span),
        );
        const state = await api.fetchState();
        if (count !== refreshCount) return;
        if (!chart.drag) chart.show(activity, shownRange(activity));
        showState(state);
        showChoice();
        document.documentElement.classList.add("ready");
    } catch (error) {
        if (count !== refreshCount) return;
        notify("problem", `The chart is out of date: ${api.reason(error)}`);
    }
    const pause = clamp(chart.activity.step / 2, 5 * SECOND, MINUTE);
    refreshTimer = setTimeout(() => document.hidden || refresh(), pause);
}

/** @param {number | api.Range} chosen */
function chooseSpan(chosen) {
    span = chosen;
    const choices = [...SPANS].map(([name, length]) => {
        const choice = button("", () => chooseSpan(length), name);
        choice.ariaPressed = String(length === span);
        return choice;
    });
    refill(find("spans"), ...choices);
    refresh();
}

/** @type {Record<string, () => void>} by the ID of their buttons */
const ACTIONS = {
    compare: () => (chart.wantsBase = !chart.wantsBase),
    swap: () => ([chart.range, chart.base] = [chart.base, chart.range]),
    clear: () => Object.assign(chart, { range: null, base: null, wantsBase: false }),
    zoom: () => {
        chooseSpan(chart.range ?? span);
        ACTIONS.clear();
    },
};

/** @param {string} name */
function act(name) {
    ACTIONS[name]();
    showChoice();
}

for (const name of Object.keys(ACTIONS)) find(name).addEventListener("click", () => act(name));
addEventListener("keydown", (event) => event.key === "Escape" && act("clear"));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
acceptFiles(
    () => largestUpload,
    (problem) => notify("refusal", problem),
);
chooseSpan(span);
