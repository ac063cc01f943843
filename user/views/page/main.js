/** Starts the page, and redraws its views whenever a choice changes. */
import { forgetColours } from "views/page/common/canvas.js";
import { Collector } from "views/page/time/collector.js";
import { Controls } from "views/page/controls/controls.js";
import { Details } from "views/page/tables/details.js";
import { element, find } from "views/page/common/dom.js";
import { Filters } from "views/page/controls/filters.js";
import { FlameGraph } from "views/page/graph/flame.js";
import { GroupTotals } from "views/page/tables/groups.js";
import { showHeader, showTotals } from "views/page/controls/header.js";
import { defineKindColours } from "views/page/data/kinds.js";
import { firstSplit } from "views/page/data/labels.js";
import { LeakNotice } from "views/page/controls/leaks.js";
import { load, readData } from "views/page/data/load.js";
import { findDividers } from "views/page/controls/panes.js";
import { PREFERS_DARK, Scene } from "views/page/scene/scene.js";
import { Store } from "views/page/scene/state.js";
import { FunctionTable } from "views/page/tables/table.js";
import { Timeline } from "views/page/time/timeline.js";
import { WaitHistogram } from "views/page/time/waits.js";

function makeSaver() {
    const link = element("a");
    link.download = "profile.pb.gz";
    return () => {
        link.href ||= URL.createObjectURL(new Blob([readData("profile")]));
        link.click();
    };
}

/**
 * Wakers' stacks all end in the scheduler, and goroutines' in `runtime.gopark`, which says nothing.
 * @param {import("views/page/data/model.js").Model} model
 */
function firstChoices(model) {
    return {
        split: firstSplit(model),
        noKernel: model.kinds.has("waker"),
        noRuntime: model.defaultType.name === "goroutine",
    };
}

async function start() {
    const model = await load();
    if (!model.types.length) throw new Error("there is no sample type to show");
    const scene = new Scene(model, new Store(firstChoices(model)));
    const root = document.documentElement;
    defineKindColours();
    showHeader(model);
    root.classList.toggle("diff", model.isDiff);
    find("time").hidden = find("time-tools").hidden = !model.span;
    const views = [
        new Controls(scene, makeSaver()),
        ...findDividers(scene.store),
        new LeakNotice(scene),
        new Filters(scene),
        new WaitHistogram(scene),
        new Collector(scene),
        new Timeline(scene),
        new GroupTotals(scene),
        new FunctionTable(scene),
        new Details(scene),
        new FlameGraph(scene),
    ];
    const render = () => {
        if (root.dataset.theme !== scene.theme) forgetColours();
        const { layout, timeline, detail } = scene.state;
        Object.assign(root.dataset, { theme: scene.theme, layout, timeline, detail });
        showTotals(scene);
        for (const view of views) view.render();
    };
    scene.store.onChange = render;
    PREFERS_DARK.addEventListener("change", render);
    root.classList.add("ready");
    render();
}

start().catch((error) => {
    document.documentElement.className = "failed";
    find("message").textContent = `This profile cannot be shown: ${error.message}`;
    throw error;
});
