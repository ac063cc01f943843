/** The notice that goroutines have leaked, which leads to them. */
import { find } from "views/page/common/dom.js";
import { formatValue } from "views/page/common/format.js";

const LEAK = "leak";

export class LeakNotice {
    /** @param {import("views/page/scene/scene.js").Scene} scene */
    constructor(scene) {
        this.scene = scene;
        find("show-leaks").addEventListener("click", () => {
            const { store } = scene;
            const labels = store.state.labels.filter(([key]) => key !== LEAK);
            const { split } = store.defaults;
            if (store.filterOn(LEAK)) store.go({ labels, split, zoom: "" });
            else store.go({ labels: [...labels, [LEAK, "true"]], split: "created_by", zoom: "" });
        });
    }

    render() {
        const { model, selection, store } = this.scene;
        const applies = selection.type.name === "goroutine" && model.labelIds.has(LEAK);
        const [leaked] = applies ? selection.weightsByLabel(LEAK).values.values() : [];
        find("leaks").hidden = !leaked?.weight;
        if (!leaked) return;
        const subject = leaked.weight === 1 ? "goroutine has" : "goroutines have";
        find("leak-count").textContent = `${formatValue(leaked.weight, "count")} ${subject} leaked`;
        find("show-leaks").ariaPressed = String(!!store.filterOn(LEAK));
    }
}
