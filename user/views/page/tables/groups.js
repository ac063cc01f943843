/** The total of each service, process or other value by which the flame graph is split. */
import { button, element, find, refill } from "views/page/common/dom.js";
import { Cost } from "views/page/scene/selection.js";
import { costCell } from "views/page/tables/table.js";

/** @import { Scene } from "views/page/scene/scene.js" */

const MOST_ROWS = 1000;

export class GroupTotals {
    /** @param {Scene} scene */
    constructor(scene) {
        this.scene = scene;
    }

    render() {
        const { memo, selection, matches, state } = this.scene;
        // Otherwise the flame graph's first row tells the same.
        const isWanted = state.layout === "functions" || !!matches?.hasGroups;
        const rows = isWanted
            ? memo.get("groups shown", [selection, matches], () => this.show())
            : 0;
        find("groups").hidden = !rows;
    }

    show() {
        const { model, selection, matches, store, state } = this.scene;
        /** @type {Map<number, Cost>} */
        const costs = new Map();
        for (const entry of selection.entries) {
            if (entry.group < 0 || (matches?.hasGroups && !matches.hasFrame(entry.group))) continue;
            if (!costs.has(entry.group)) costs.set(entry.group, new Cost());
            costs.get(entry.group)?.add(entry);
        }
        const sorted = [...costs].sort(
            (left, right) => Math.abs(right[1].change) - Math.abs(left[1].change),
        );
        const labels = new Map(model.labels.map((label) => [label.frame, label]));
        const rows = sorted.slice(0, MOST_ROWS).map(([frame, cost]) => {
            const label = labels.get(frame);
            const name = label
                ? button("link", () => store.toggleFilter(label.key, label.value), label.text)
                : `no ${state.split}`;
            const total = costCell(selection, cost, Math.abs(sorted[0][1].change));
            return element("tr", "", total, element("td", "name", name));
        });
        find("groups-heading").textContent = `By ${state.split} (${sorted.length})`;
        refill(find("group-rows"), ...rows);
        return rows.length;
    }
}
