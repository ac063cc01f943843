/** Opens a profile from the user's own disk. The server makes a page of it, and keeps nothing. */
import { ask, reason } from "serve/home/api.js";
import { find, findAs } from "views/page/dom.js";
import { formatValue } from "views/page/format.js";

/**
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
 * @param {(problem: string) => void} report called with "" when all is well
 */
export function acceptFiles(limit, report) {
    const input = findAs("file", HTMLInputElement);
    const take = async (/** @type {File | undefined} */ file) => {
        if (!file) return;
        report("");
        await openFile(file, limit()).catch((error) =>
            report(`Cannot open ${file.name}: ${reason(error)}`),
        );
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
