/** What the server is asked. Times are Unix milliseconds. Addresses are relative, for proxies. */

/** @typedef {{ from: number, to: number }} Range */

/**
 * @typedef {object} Recording
 * @property {string} name
 * @property {number} start also its ID
 * @property {number} end 0 while it runs
 * @property {boolean} hidden
 */

/**
 * @typedef {object} State
 * @property {string} host
 * @property {string} sampleType
 * @property {string} problem why history is not being saved, or ""
 * @property {number} silence how long the sampler has left a question unanswered
 * @property {number} now
 * @property {number} rate
 * @property {boolean} onDisk
 * @property {number} largestUpload
 * @property {Recording[]} recordings
 */

/** @typedef {(number | null)[]} Values CPUs or threads in each step; null where none was sampled */

/**
 * @typedef {object} Activity
 * @property {number} oldest where all history starts, or 0
 * @property {number} newest where it ends, within the range
 * @property {number} start of the first step
 * @property {number} step
 * @property {number} damagedFiles
 * @property {string} sampleType of the values
 * @property {{ sampleType: string, milliseconds: number[] }[]} coverage how long each step was sampled
 * @property {Values} totals
 * @property {{ name: string, values: Values }[]} processes the busiest
 * @property {{ name: string, values: Values }[]} services likewise; none unless samples have them
 */

const STATE_PATIENCE = 10_000;

export class Outage extends Error {}

/**
 * @param {string} path
 * @param {Record<string, string>} parameters
 */
export function address(path, parameters = {}) {
    const url = new URL(`${path}?${new URLSearchParams(parameters)}`, location.href);
    // fetch refuses an address with a password, and the browser remembers it anyway.
    url.username = url.password = "";
    return url.href;
}

/**
 * @param {Range} range
 * @param {string} prefix
 */
export function rangeParameters({ from, to }, prefix = "") {
    return {
        [`${prefix}from`]: new Date(from).toISOString(),
        [`${prefix}to`]: new Date(to).toISOString(),
    };
}

/**
 * Throws the server's own words if it refuses.
 * @param {string} path
 * @param {Record<string, string>} parameters
 * @param {RequestInit} options
 */
export async function ask(path, parameters = {}, options = {}) {
    const response = await fetch(address(path, parameters), options).catch(() => {
        throw new Outage("the server does not answer");
    });
    if (!response.ok) throw new Error((await response.text()).trim());
    return response;
}

/** @returns {Promise<State>} */
export async function fetchState() {
    return (await ask("api/state", {}, { signal: AbortSignal.timeout(STATE_PATIENCE) })).json();
}

/**
 * @param {Record<string, string>} range
 * @returns {Promise<Activity>}
 */
export async function fetchActivity(range) {
    return (await ask("api/activity", range)).json();
}

/**
 * @param {Record<string, string>} change
 * @returns {Promise<State>}
 */
export async function changeRecordings(change) {
    return (await ask("api/recordings", change, { method: "POST" })).json();
}

/** @param {unknown} error */
export function reason(error) {
    return error instanceof Error ? error.message : String(error);
}

/**
 * Asks again and again, and heeds only the newest question's answer. A hidden tab asks for nothing,
 * as each question costs the host a little.
 * @template Answer
 */
export class Poller {
    #count = 0;
    #timer = 0;
    #question;
    #take;

    /**
     * @param {() => Promise<Answer>} question
     * @param {(answer: Answer | null, failure: string) => number} take returns the next pause
     */
    constructor(question, take) {
        this.#question = question;
        this.#take = take;
        document.addEventListener("visibilitychange", () => document.hidden || this.poll());
    }

    async poll() {
        const count = ++this.#count;
        clearTimeout(this.#timer);
        let failure = "";
        const answer = await this.#question().catch((error) => {
            failure = reason(error);
            return null;
        });
        if (count !== this.#count) return;
        const pause = this.#take(answer, failure);
        this.#timer = setTimeout(() => document.hidden || this.poll(), pause);
    }
}
