/** The picked function: its callers, its callees, and its cost by source line. */
import { inspectFunction } from "views/page/scene/analysis.js";
import { button, element, fill, find, refill } from "views/page/common/dom.js";
import { instructionRows, routinesOf } from "views/page/tables/instructions.js";
import { describePlace, describeTiers } from "views/page/graph/legend.js";
import { Cost } from "views/page/scene/selection.js";
import { costCell, functionName } from "views/page/tables/table.js";

/** @import { Tally } from "views/page/scene/analysis.js" */
/** @import { Scene } from "views/page/scene/scene.js" */

const FIRST_RELATIVES = 12;
const CONTEXT_LINES = 3;

/** @param {Tally[]} tallies */
function widest(tallies) {
    return tallies.reduce((most, { total }) => Math.max(most, Math.abs(total.change)), 0);
}

/**
 * @param {Scene} scene
 * @param {HTMLElement} table
 * @param {Map<number, Tally>} relatives
 * @param {number} whole
 */
function showRelatives(scene, table, relatives, whole, count = FIRST_RELATIVES) {
    const { selection, store, model } = scene;
    const sorted = [...relatives].sort(
        (left, right) => Math.abs(right[1].total.change) - Math.abs(left[1].total.change),
    );
    const rows = sorted.slice(0, count).map(([id, { total }]) => {
        const pick = () => store.go({ pick: model.keys[id] });
        const link = button("link", pick, functionName(scene, id));
        link.title = model.title(id);
        return element("tr", "", costCell(selection, total, whole), element("td", "name", link));
    });
    const leftOut = sorted.length - rows.length;
    if (leftOut || !rows.length) {
        const showMore = () => showRelatives(scene, table, relatives, whole, 10 * count);
        const note = leftOut ? button("link", showMore, `${leftOut} more…`) : "none";
        rows.push(element("tr", "", element("td", "cost"), element("td", "faint", note)));
    }
    refill(table, ...rows);
}

/**
 * The lines that have a cost, with whatever text the page has near them.
 * @param {Map<number, Tally>} costs
 * @param {Map<number, string>} text
 * @param {number} startLine
 */
function linesToShow(costs, text, startLine) {
    const lines = new Set(costs.keys());
    for (const line of costs.keys()) {
        const first = Math.max(line - CONTEXT_LINES, line >= startLine ? startLine : 0);
        for (let near = first; line && near <= line + CONTEXT_LINES; near++) {
            if (text.has(near)) lines.add(near);
        }
    }
    if (text.has(startLine)) lines.add(startLine);
    return [...lines].sort((left, right) => left - right);
}

/**
 * @param {Scene} scene
 * @param {ReturnType<typeof inspectFunction>} inspection
 */
function sourceRows({ model, selection }, { files, frames }) {
    const whole = widest([...files.values()].flatMap((costs) => [...costs.values()]));
    return [...files].flatMap(([file, costs]) => {
        const text = model.sources.get(file) ?? new Map();
        const note = !file ? "No line information" : text.size ? "" : " (source not available)";
        const heading = element("td", "faint", file + note);
        heading.colSpan = 4;
        heading.title = file;
        const startLine = frames.find((frame) => frame.file === file)?.startLine ?? 0;
        const lines = file ? linesToShow(costs, text, startLine) : [];
        const rows = lines.map((line, index) => {
            const { own, total } = costs.get(line) ?? { own: new Cost(), total: new Cost() };
            const row = element(
                "tr",
                "line",
                costCell(selection, own, whole),
                costCell(selection, total, whole),
                element("td", "number", line ? String(line) : "?"),
                element("td", "code", text.get(line) ?? ""),
            );
            row.title = text.get(line)?.trim() ?? "";
            row.classList.toggle("after-gap", text.size > 0 && line > lines[index - 1] + 1);
            row.classList.toggle("hottest", whole > 0 && Math.abs(total.change) === whole);
            return row;
        });
        return [element("tr", "file", heading), ...rows];
    });
}

function scrollToHottest() {
    const source = find("source");
    for (const list of document.querySelectorAll(".relatives")) list.scrollTop = 0;
    const hottest = source.querySelector(".hottest");
    const top = hottest instanceof HTMLElement ? hottest.offsetTop : 0;
    source.scrollTo(0, top - source.clientHeight / 2);
}

export class Details {
    /** @param {Scene} scene */
    constructor(scene) {
        this.scene = scene;
    }

    render() {
        const { memo, selection, picked, matches, state } = this.scene;
        find("details").hidden = picked === undefined;
        if (picked === undefined) return;
        find("unmatched").hidden = !matches || matches.hasGroups || matches.functions[picked];
        memo.get("details", [selection, picked, state.instructions], () => this.show(picked));
        // A hidden pane forgets how far it was scrolled.
        memo.get(
            "details scrolled",
            [selection, picked, state.detail, state.instructions, state.layout],
            scrollToHottest,
        );
    }

    /** @param {number} id */
    show(id) {
        const { model, selection, state } = this.scene;
        const inspection = inspectFunction(selection, id);
        const { itself, recursive, callers, callees, frames, tiers } = inspection;
        fill(find("picked-name"), functionName(this.scene, id));
        find("picked-name").title = model.title(id);
        const places = frames.flatMap(describePlace);
        const hasLines = frames.some(({ file }) => file);
        const hasInstructions = routinesOf(model, id).length > 0;
        const showsInstructions = hasInstructions && state.instructions;
        find("instructions").hidden = !hasInstructions;
        find("place-heading").textContent = showsInstructions ? "Address" : "Line";
        find("code-heading").textContent = showsInstructions ? "Instruction" : "Source";
        find("details").classList.toggle("no-lines", !hasLines && !showsInstructions);
        find("details").classList.toggle("filtered-away", !itself.lastEntry);
        const facts = [
            `Own ${selection.describe(itself.own)}`,
            `Total ${selection.describe(itself.total)}`,
            recursive.lastEntry ? `Recursive in ${selection.describe(recursive.total)}` : "",
            ...describeTiers(
                selection,
                [...tiers].map(([tier, { total }]) => [tier, total]),
            ),
            ...new Set(places),
            hasLines ? "" : "no line information",
        ];
        find("picked-facts").textContent = itself.lastEntry
            ? facts.filter(Boolean).join(" · ")
            : "It is in none of the samples that pass the filters.";

        const whole = widest([itself, ...callers.values(), ...callees.values()]);
        for (const [name, relatives] of Object.entries({ callers, callees })) {
            showRelatives(this.scene, find(name), relatives, whole);
        }
        const rows = showsInstructions
            ? instructionRows(this.scene, id)
            : sourceRows(this.scene, inspection);
        fill(find("lines"), ...rows);
    }
}
