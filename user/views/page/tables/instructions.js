/** The instructions of the hottest functions, with their costs in the current selection. */
import { Tally } from "views/page/scene/analysis.js";
import { element } from "views/page/common/dom.js";
import { printable } from "views/page/common/format.js";
import { costCell } from "views/page/tables/table.js";

/** @import { Model } from "views/page/data/model.js" */
/** @import { Scene } from "views/page/scene/scene.js" */

/**
 * What html/instructions.c writes. An instruction's index counts those that were left out too.
 * @typedef {[index: number, address: string, arrows: string, text: string, place: string,
 *     source: string]} Row
 * @typedef {{rows: Row[], locations: [location: number, index: number][]}} WrittenRoutine
 *
 * A site is a sampled address: its frames in the model, from `inner` to `outer`.
 * @typedef {{inner: number, outer: number, index: number}} Site
 * @typedef {{rows: Row[], sites: Site[]}} Routine
 */

/**
 * The routines that hold a function's code: its own, and those that it is inlined into.
 * @param {Model} model
 * @param {number} id
 */
export function routinesOf({ routines, frameFunctions }, id) {
    return routines.filter(({ sites }) =>
        sites.some(({ inner, outer }) => frameFunctions.subarray(inner, outer + 1).includes(id)),
    );
}

/**
 * @param {Scene} scene
 * @param {Routine} routine
 */
function tallyInstructions({ model, selection }, { rows, sites }) {
    const { items } = model.stacks;
    const tallies = new Map(rows.map(([index]) => [index, new Tally()]));
    const byFrame = new Map(sites.map(({ inner, index }) => [inner, tallies.get(index)]));
    for (const entry of selection.entries) {
        for (let at = entry.start; at < entry.end; at++) {
            const tally = byFrame.get(items[at]);
            tally?.count(entry);
            if (at === entry.end - 1) tally?.own.add(entry);
        }
    }
    return [...tallies.values()];
}

/**
 * @param {Scene} scene
 * @param {Routine} routine
 */
function routineRows(scene, routine) {
    const { model, selection } = scene;
    const tallies = tallyInstructions(scene, routine);
    const whole = tallies.reduce((most, { total }) => Math.max(most, total.value), 0);
    const heading = element(
        "td",
        "faint",
        model.title(model.frameFunctions[routine.sites[0].outer]),
    );
    heading.colSpan = 4;
    const rows = routine.rows.flatMap(([index, address, arrows, text, place, source], at) => {
        const { own, total } = tallies[at];
        const row = element(
            "tr",
            "instruction",
            costCell(selection, own, whole),
            costCell(selection, total, whole),
            element("td", "number", address),
            element("td", "code", element("span", "faint", `${arrows} `), printable(text)),
        );
        row.classList.toggle("hottest", whole > 0 && total.value === whole);
        const lanes = arrows.replace(/[^|`]/g, " ").replaceAll("`", "|");
        const comment = element("td", "code faint", printable(`${lanes} ; ${place}  ${source}`));
        const blank = element("td");
        blank.colSpan = 3;
        const shown = place ? [element("tr", "place", blank, comment), row] : [row];
        shown[0].classList.toggle("after-gap", at > 0 && index > routine.rows[at - 1][0] + 1);
        return shown;
    });
    return [element("tr", "file", heading), ...rows];
}

/**
 * @param {Scene} scene
 * @param {number} id a function
 */
export function instructionRows(scene, id) {
    return routinesOf(scene.model, id).flatMap((routine) => routineRows(scene, routine));
}
