/** Files that go to the server and come from it. Neither a failure nor a wait leaves the page. */
import { ask } from "serve/home/api.js";
import { element, find, findAs } from "views/page/common/dom.js";
import { formatValue } from "views/page/common/format.js";

/** @typedef {(what: string, work: () => Promise<void>) => Promise<boolean>} Attempt */

/**
 * The server makes a page of the file, and keeps nothing.
 * @param {File} file
 * @param {number} limit
 */
async function openFile(file, limit) {
    if (file.size > limit) {
        const most = formatValue(limit, "bytes");
        throw new Error(`it is over ${most}; use 'bpfprof report FILE -o page.html'`);
    }
    const response = await ask("open", { name: file.name }, { method: "POST", body: file });
    const page = URL.createObjectURL(await response.blob());
    // After a slow upload, the browser no longer allows a new tab.
    if (!open(page)) location.assign(page);
}

/**
 * @param {() => number} limit
 * @param {Attempt} attempt
 */
export function acceptFiles(limit, attempt) {
    const input = findAs("file", HTMLInputElement);
    const take = async (/** @type {File | undefined} */ file) => {
        if (file) await attempt(`open ${file.name}`, () => openFile(file, limit()));
        input.value = "";
    };
    find("choose-file").addEventListener("click", () => input.click());
    input.addEventListener("change", () => take(input.files?.[0]));
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
        event.preventDefault();
        take(event.dataTransfer?.files[0]);
    });
}

/** @param {string} href */
async function download(href) {
    const response = await ask(
        "debug/pprof/profile",
        Object.fromEntries(new URL(href).searchParams),
    );
    const offer = response.headers.get("Content-Disposition") ?? "";
    const name = (/''(.*)/.exec(offer) ?? /"(.*)"/.exec(offer))?.[1] ?? "profile";
    const file = URL.createObjectURL(await response.blob());
    Object.assign(element("a"), { href: file, download: decodeURIComponent(name) }).click();
    URL.revokeObjectURL(file);
}

/**
 * Links of the class "download" stay real links, to be copied.
 * @param {Attempt} attempt
 */
export function handleDownloads(attempt) {
    addEventListener("click", async (event) => {
        const link = event.target;
        if (!(link instanceof HTMLAnchorElement && link.matches(".download"))) return;
        event.preventDefault();
        if (link.ariaBusy) return;
        link.ariaBusy = "true";
        await attempt("download the profile", () => download(link.href));
        link.ariaBusy = null;
    });
}
