/** The header and the notices. They are drawn from what is true now, so none can go stale. */
import { SECOND, formatLength } from "serve/home/times.js";
import { find } from "views/page/common/dom.js";
import { printable } from "views/page/common/format.js";

/** @typedef {import("serve/home/api.js").State} State */

/**
 * @typedef {object} Failures each is "" unless the last request of its kind failed
 * @property {string} state
 * @property {string} activity
 * @property {string} action
 */

const LONGEST_SILENCE = 3 * SECOND;

/**
 * @param {string} id
 * @param {string} text
 */
function setText(id, text) {
    // A screen reader would say an alert again.
    if (find(id).textContent !== printable(text)) find(id).textContent = printable(text);
}

/**
 * @param {State} state
 * @param {number} oldest
 */
function describeSampling({ now, rate, silence, onDisk, problem }, oldest) {
    const sampling = silence < LONGEST_SILENCE ? `Sampling at ${rate} Hz` : "Sampler not answering";
    const held = oldest && oldest < now ? `${formatLength(now - oldest)} of history` : "history";
    const place = problem ? ", not being saved" : " on disk";
    return `${sampling} · ${held}${onDisk ? place : " in memory only (--dir keeps it)"}`;
}

/**
 * @param {State | null} state
 * @param {import("serve/home/api.js").Activity} activity
 * @param {Failures} failures
 */
function listProblems(state, { damagedFiles }, failures) {
    if (failures.state) return [`This page is out of date: ${failures.state}.`];
    return [
        state &&
            state.silence >= LONGEST_SILENCE &&
            `The sampler has not answered for ${formatLength(state.silence)}, so history lags ` +
                "and samples may be lost. It may be suspended, or naming a large program.",
        state?.problem && `History is not being saved: ${state.problem}.`,
        failures.activity && `The chart is out of date: ${failures.activity}.`,
        damagedFiles && `Damaged history files left out of the chart: ${damagedFiles}.`,
    ].filter(Boolean);
}

/**
 * @param {State | null} state
 * @param {import("serve/home/api.js").Activity} activity
 * @param {Failures} failures
 */
export function showStatus(state, activity, failures) {
    if (state) {
        document.title = `${state.host} · bpfprof`;
        setText("host", state.host);
    }
    const isConnected = state && !failures.state;
    setText("about", isConnected ? describeSampling(state, activity.oldest) : "Not connected");
    setText("problem", listProblems(state, activity, failures).join(" "));
    setText("refusal-text", failures.action);
    find("problem").hidden = !find("problem").textContent;
    find("refusal").hidden = !failures.action;
}
