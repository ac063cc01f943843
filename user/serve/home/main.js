/** The home page. It holds what the server said and what the user chose, and draws all from that. */
import { NO_ACTIVITY, grouping, typeName } from "serve/home/activity.js";
import * as api from "serve/home/api.js";
import { Chart } from "serve/home/chart.js";
import { showChoice } from "serve/home/choice.js";
import { ignoreRepeatedPresses, refillOnChange, toggle } from "serve/home/controls.js";
import { GoProcesses } from "serve/home/go.js";
import { Recordings } from "serve/home/recordings.js";
import { showStatus } from "serve/home/status.js";
import { DAY, HOUR, MINUTE, SECOND } from "serve/home/times.js";
import { acceptFiles, handleDownloads } from "serve/home/transfers.js";
import { NO_RANGE, readView, writeView } from "serve/home/view.js";
import { find } from "views/page/common/dom.js";
import { clamp, printable } from "views/page/common/format.js";

/** @typedef {import("serve/home/view.js").View} View */

const STATE_PAUSE = 2 * SECOND;
const ALL = 3650 * DAY;
const SPANS = new Map([
    ["5 min", 5 * MINUTE],
    ["15 min", 15 * MINUTE],
    ["1 h", HOUR],
    ["6 h", 6 * HOUR],
    ["24 h", DAY],
    ["All", ALL],
]);

let view = readView();
let activity = NO_ACTIVITY;
/** @type {api.State | null} */
let state = null;
/** @type {import("serve/home/status.js").Failures} */
const failures = { state: "", activity: "", action: "" };
const chart = new Chart(change);
const recordings = new Recordings((parameters) =>
    attempt(`${parameters.action} the recording`, async () => {
        state = await api.changeRecordings(parameters);
        // An answer that is on its way may be older.
        statePoller.poll();
    }),
);

function showChartHeading() {
    const shown = activity.sampleType || (state?.sampleType ?? "cpu");
    const title = `${typeName(shown)} by ${grouping(activity, view).key}`;
    find("chart-title").textContent = printable(title);
    const types = [...new Set([shown, ...activity.coverage.map((each) => each.sampleType)])].sort();
    find("types").hidden = types.length < 2;
    refillOnChange("types", [types, shown], () =>
        types.map((sampleType) =>
            toggle(
                sampleType === shown,
                () => change({ sampleType }),
                printable(typeName(sampleType)),
            ),
        ),
    );
    refillOnChange("spans", view.span, () =>
        [...SPANS].map(([name, span]) => toggle(span === view.span, () => change({ span }), name)),
    );
}

function draw() {
    showStatus(state, activity, failures);
    showChartHeading();
    chart.show(activity, view);
    showChoice(activity, view);
    if (state) recordings.show(state, activity.oldest);
    document.documentElement.classList.toggle("ready", Boolean(state) && activity !== NO_ACTIVITY);
}

/** @param {View} view */
function activityParameters({ span, only, sampleType }) {
    return {
        // History can lie in the future, once the clock has been set back.
        ...(typeof span === "number"
            ? { from: `-${span / SECOND}s`, ...(span !== ALL && { to: "now" }) }
            : api.rangeParameters(span)),
        ...(only && { [only.key]: only.name }),
        ...(sampleType && { sample_type: sampleType }),
    };
}

/** @param {View} next */
function setView(next) {
    const [before, after] = [view, next].map((each) => JSON.stringify(activityParameters(each)));
    view = next;
    if (before !== after) activityPoller.poll();
    draw();
}

/** @type {import("serve/home/chart.js").Change} */
function change(changes, isFinal = true) {
    setView({ ...view, ...changes });
    if (isFinal) writeView(view, "span" in changes);
}

/** @type {import("serve/home/transfers.js").Attempt} */
async function attempt(what, work) {
    try {
        await work();
        failures.action = "";
    } catch (error) {
        failures.action = `Cannot ${what}: ${api.reason(error)}.`;
        if (error instanceof api.Outage) failures.state = error.message;
    }
    draw();
    return !failures.action;
}

const statePoller = new api.Poller(api.fetchState, (answer, failure) => {
    // What failed during an outage is no longer news, and the chart need not wait for its turn.
    if (answer && failures.state) {
        failures.action = failures.activity = "";
        activityPoller.poll();
    }
    state = answer ?? state;
    failures.state = failure;
    draw();
    return STATE_PAUSE;
});

const activityPoller = new api.Poller(
    () => api.fetchActivity(activityParameters(view)),
    (answer, failure) => {
        // The chart must not move under the pointer.
        if (!chart.isDragging) activity = answer ?? activity;
        failures.activity = failure;
        draw();
        return failure ? 5 * SECOND : clamp(activity.step / 2, 5 * SECOND, MINUTE);
    },
);

/** @type {Record<string, () => void>} by the ID of their buttons */
const ACTIONS = {
    compare: () => change({ wantsBase: !view.wantsBase }),
    swap: () => change({ range: view.base, base: view.range, wantsBase: false }),
    clear: () => change(NO_RANGE),
    zoom: () => change({ span: view.range ?? view.span, ...NO_RANGE }),
    dismiss: () => attempt("", async () => {}),
};

for (const [id, action] of Object.entries(ACTIONS)) {
    find(id).addEventListener("click", () => {
        action();
        // The keyboard goes on in the chart, as the button may be gone.
        if (id !== "swap") find("chart-canvas").focus({ preventScroll: true });
    });
}
addEventListener("keydown", (event) => event.key === "Escape" && ACTIONS.clear());
addEventListener("popstate", () => setView(readView()));
ignoreRepeatedPresses();
acceptFiles(() => state?.largestUpload ?? Infinity, attempt);
handleDownloads(attempt);
new GoProcesses(attempt);
statePoller.poll();
activityPoller.poll();
