/** The list of named recordings, and its buttons. */
import { address, rangeParameters } from "serve/home/api.js";
import { link, refillOnChange } from "serve/home/controls.js";
import { SECOND, formatLength, formatMoment } from "serve/home/times.js";
import { button, element, find, findAs } from "views/page/common/dom.js";
import { printable } from "views/page/common/format.js";

/** @typedef {import("serve/home/api.js").Recording} Recording */

export class Recordings {
    /** @type {Recording[]} */
    #all = [];
    #oldest = 0;
    /** The server's clock, less the browser's. */
    #skew = 0;
    #showsHidden = false;
    /** @type {(() => void)[]} */
    #clocks = [];
    #change;

    /** @param {(change: Record<string, string>) => Promise<boolean>} change */
    constructor(change) {
        this.#change = change;
        find("start").addEventListener("submit", async (event) => {
            event.preventDefault();
            const input = findAs("name", HTMLInputElement);
            const name =
                input.value.trim() || `Recording at ${formatMoment(Date.now() + this.#skew)}`;
            if (input.readOnly) return;
            input.readOnly = true;
            if (await change({ action: "start", name })) input.value = "";
            input.readOnly = false;
        });
        find("toggle-hidden").addEventListener("click", () => {
            this.#showsHidden = !this.#showsHidden;
            this.#draw();
        });
        setInterval(() => this.#clocks.forEach((tick) => tick()), SECOND / 4);
    }

    /**
     * @param {import("serve/home/api.js").State} state
     * @param {number} oldest where history starts
     */
    show(state, oldest) {
        if (state.recordings !== this.#all) this.#skew = state.now - Date.now();
        this.#all = state.recordings;
        this.#oldest = oldest;
        this.#draw();
    }

    #draw() {
        const hiddenCount = this.#all.filter(({ hidden }) => hidden).length;
        const listed = this.#all.filter(({ hidden }) => this.#showsHidden || !hidden);
        refillOnChange("recording-rows", [listed, listed.map((each) => this.#loss(each))], () => {
            this.#clocks = [];
            return listed.map((recording) => this.#row(recording));
        });
        find("recordings").hidden = !listed.length;
        find("no-recordings").hidden = this.#all.length > 0;
        const toggle = find("toggle-hidden");
        toggle.hidden = !hiddenCount;
        toggle.textContent = `${this.#showsHidden ? "Leave out" : "Show"} ${hiddenCount} hidden`;
    }

    /** @param {Recording} recording */
    #loss({ start, end }) {
        if (start >= this.#oldest) return "";
        return end && end <= this.#oldest ? "expired" : "partly expired";
    }

    /** @param {Recording} recording */
    #length({ start, end }) {
        const node = element("span", "", formatLength(Math.max(0, end - start)));
        const tick = () => {
            const seconds = Math.floor(Math.max(0, Date.now() + this.#skew - start) / SECOND);
            node.textContent = formatLength(seconds * SECOND);
        };
        if (!end) {
            this.#clocks.push(tick);
            tick();
        }
        return node;
    }

    /** @param {Recording} recording */
    #actions(recording) {
        const { name, start, end, hidden } = recording;
        const act = (/** @type {string} */ action) => () =>
            this.#change({ action, id: `${start}` });
        if (!end) return [button("", act("stop"), "Stop")];
        const parameters = { ...rangeParameters({ from: start, to: end }), name };
        const isHeld = this.#loss(recording) !== "expired";
        return [
            isHeld && link("Open", address("view", parameters)),
            isHeld && link("Download", address("debug/pprof/profile", parameters), "download"),
            button("", act(hidden ? "show" : "hide"), hidden ? "Show" : "Hide"),
        ];
    }

    /** @param {Recording} recording */
    #row(recording) {
        const loss = this.#loss(recording);
        return element(
            "tr",
            recording.hidden ? "faint" : recording.end ? "" : "running",
            element("td", "", printable(recording.name)),
            element("td", "", formatMoment(recording.start)),
            element(
                "td",
                "",
                this.#length(recording),
                element("span", "faint", loss && ` (${loss})`),
            ),
            element("td", "", ...this.#actions(recording)),
        );
    }
}
