/** The histogram of wait lengths. A bucket is a button that narrows every view to its waits. */
import { button, element, find, refill } from "views/page/common/dom.js";
import { formatDuration, formatShare } from "views/page/common/format.js";
import { WAIT_LENGTH } from "views/page/data/model.js";
import { hideTooltip, showTooltip } from "views/page/common/tooltip.js";

const MOST_AXIS_LABELS = 4;

/**
 * Every power of two from the shortest wait to the longest, so that gaps show.
 * @param {import("views/page/data/model.js").Model} model
 */
function findBuckets(model) {
    const lengths = model.labels
        .filter(({ key, number }) => key === WAIT_LENGTH && number >= 0)
        .map(({ number }) => number);
    const buckets = new Set(lengths);
    const [shortest, longest] = [Math.min(...lengths), Math.max(...lengths)];
    for (let length = 1; length < longest; length *= 2) if (length > shortest) buckets.add(length);
    return [...buckets].sort((left, right) => left - right);
}

export class WaitHistogram {
    /** @param {import("views/page/scene/scene.js").Scene} scene */
    constructor(scene) {
        this.scene = scene;
        this.buckets = findBuckets(scene.model);
        find("waits").hidden = !this.buckets.length;
    }

    render() {
        const { memo, selection } = this.scene;
        if (this.buckets.length) memo.get("waits", [selection], () => this.show());
    }

    show() {
        const byLabel = this.scene.selection.weightsByLabel(WAIT_LENGTH);
        const byLength = new Map(
            [...byLabel.values].map(([label, { weight }]) => [label.number, weight]),
        );
        const values = this.buckets.map((length) => byLength.get(length) ?? 0);
        const [peak, total] = [Math.max(...values), values.reduce((sum, value) => sum + value)];
        const every = Math.ceil(this.buckets.length / MOST_AXIS_LABELS);
        const bars = this.buckets.map((length, index) => {
            const bar = this.bar(length, values[index], total);
            bar.style.setProperty("--share", `${(100 * values[index]) / (peak || 1)}%`);
            const hasRoom = index === 0 || index + every / 2 < this.buckets.length;
            if (index % every === 0 && hasRoom)
                bar.append(element("span", "", formatDuration(length)));
            return bar;
        });
        refill(find("buckets"), ...bars);
    }

    /**
     * @param {number} length
     * @param {number} weight
     * @param {number} total
     */
    bar(length, weight, total) {
        const { selection, store } = this.scene;
        const lines = [
            `Waits of ${formatDuration(length)} to ${formatDuration(2 * length || 1)}`,
            `${selection.format(weight)} (${formatShare(weight, total)})`,
        ];
        const bar = button("bucket", () => store.toggleFilter(WAIT_LENGTH, String(length)));
        const isChosen = store.filterOn(WAIT_LENGTH) === String(length);
        bar.ariaLabel = lines.join(": ");
        bar.ariaPressed = String(isChosen);
        bar.disabled = !weight && !isChosen;
        bar.addEventListener("pointermove", (event) => showTooltip(event, lines));
        bar.addEventListener("pointerleave", hideTooltip);
        return bar;
    }
}
