/** The running Go processes, with a button for each kind of profile, and the profiles taken. */
import { Poller, address, ask } from "serve/home/api.js";
import { link, refillOnChange } from "serve/home/controls.js";
import { SECOND, formatMoment } from "serve/home/times.js";
import { button, element, find } from "views/page/common/dom.js";
import { printable } from "views/page/common/format.js";

/**
 * @typedef {{pid: number, name: string, release: number, samplesHeap: boolean}} GoProcess
 * @typedef {{time: number, profile: string, pid: number, name: string, seconds: number}} KeptProfile
 * @typedef {{profile: string, title: string, hint: string, seconds: number, needsHeap: boolean}} Kind
 */

/** To make the list, the server looks at the program of every process. */
const LIST_PAUSE = 30 * SECOND;
const NO_HEAP = "Heap sampling is off in this program; 'bpfprof --mode alloc' shows who allocates";
/** @type {Kind[]} */
const KINDS = [
    { profile: "heap", title: "Heap", hint: "Memory in use", seconds: 0, needsHeap: true },
    {
        profile: "allocs",
        title: "Allocations",
        hint: "Since the program started",
        seconds: 0,
        needsHeap: true,
    },
    {
        profile: "goroutine",
        title: "Goroutines",
        hint: "Where each is, and which have leaked",
        seconds: 0,
        needsHeap: false,
    },
    {
        profile: "block",
        title: "Block",
        hint: "All waits in the next 10 s",
        seconds: 10,
        needsHeap: false,
    },
    {
        profile: "mutex",
        title: "Mutex",
        hint: "Waits for locks in the next 10 s",
        seconds: 10,
        needsHeap: false,
    },
];

/** @param {{name: string, pid: number}} process */
function nameCell({ name, pid }) {
    return element("td", "", printable(name), element("span", "faint", ` ${pid}`));
}

/** @param {KeptProfile} kept */
function keptRow(kept) {
    const title = KINDS.find(({ profile }) => profile === kept.profile)?.title ?? kept.profile;
    const parameters = { id: `${kept.time}` };
    return element(
        "tr",
        "",
        nameCell(kept),
        element("td", "", kept.seconds ? `${title}, ${kept.seconds} s` : title),
        element("td", "", formatMoment(kept.time)),
        element(
            "td",
            "",
            link("Open", address("go/view", parameters)),
            link("Download", address("go/download", parameters)),
        ),
    );
}

export class GoProcesses {
    /** @type {GoProcess[]} */
    #processes = [];
    /** @type {KeptProfile[]} */
    #kept = [];
    /** @type {Set<string>} */
    #underWay = new Set();
    #attempt;
    #poller;

    /** @param {import("serve/home/transfers.js").Attempt} attempt */
    constructor(attempt) {
        this.#attempt = attempt;
        this.#poller = new Poller(
            async () => (await ask("api/go/processes")).json(),
            (answer) => {
                this.#processes = answer?.processes ?? this.#processes;
                this.#kept = answer?.profiles ?? this.#kept;
                this.#draw();
                return LIST_PAUSE;
            },
        );
        this.#poller.poll();
    }

    #draw() {
        refillOnChange("go-rows", [this.#processes, [...this.#underWay]], () =>
            this.#processes.map((process) =>
                element(
                    "tr",
                    "",
                    nameCell(process),
                    element("td", "", process.release ? `Go 1.${process.release}` : ""),
                    element("td", "", ...KINDS.map((kind) => this.#button(process, kind))),
                ),
            ),
        );
        refillOnChange("go-profile-rows", this.#kept, () => this.#kept.map(keptRow));
        find("go").hidden = !this.#processes.length;
        find("go-profiles").hidden = !this.#kept.length;
    }

    /**
     * @param {GoProcess} process
     * @param {Kind} kind
     */
    #button({ pid, samplesHeap }, { profile, title, hint, seconds, needsHeap }) {
        const key = `${pid} ${profile}`;
        const take = async () => {
            const parameters = { profile, pid: `${pid}`, seconds: `${seconds}` };
            const response = await ask("api/go/profiles", parameters, { method: "POST" });
            this.#kept = (await response.json()).profiles;
        };
        const press = async () => {
            if (this.#underWay.has(key)) return;
            this.#underWay.add(key);
            this.#draw();
            // The usual cause of a failure is that the process has gone.
            const isTaken = await this.#attempt(`take the ${profile} profile`, take);
            if (!isTaken) this.#poller.poll();
            this.#underWay.delete(key);
            this.#draw();
            // The list of profiles may be out of sight. The newest is its first.
            if (isTaken) find("go-profile-rows").querySelector("a")?.focus();
        };
        const disabled = needsHeap && !samplesHeap;
        return Object.assign(button("", press, title), {
            disabled,
            title: disabled ? NO_HEAP : hint,
            ariaBusy: this.#underWay.has(key) ? "true" : null,
        });
    }
}
