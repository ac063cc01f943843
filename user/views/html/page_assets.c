#include "views/html/page_assets.h"

/* Later styles override earlier ones, and main.js comes last because it is the one that runs. */
#define EACH_FILE(USE)                        \
    USE(page_theme, "theme.css")              \
    USE(page_layout, "layout.css")            \
    USE(page_tables, "tables.css")            \
    USE(page_body, "body.html")               \
    USE(page_activity, "activity.js")         \
    USE(page_analysis, "analysis.js")         \
    USE(page_axis, "axis.js")                 \
    USE(page_canvas, "canvas.js")             \
    USE(page_collector, "collector.js")       \
    USE(page_gc_log, "collector_log.js")      \
    USE(page_controls, "controls.js")         \
    USE(page_details, "details.js")           \
    USE(page_dom, "dom.js")                   \
    USE(page_filters, "filters.js")           \
    USE(page_flame, "flame.js")               \
    USE(page_flame_paint, "flame_paint.js")   \
    USE(page_format, "format.js")             \
    USE(page_groups, "groups.js")             \
    USE(page_header, "header.js")             \
    USE(page_heat_map, "heat_map.js")         \
    USE(page_instructions, "instructions.js") \
    USE(page_interner, "interner.js")         \
    USE(page_kinds, "kinds.js")               \
    USE(page_labels, "labels.js")             \
    USE(page_lanes, "lanes.js")               \
    USE(page_legend, "legend.js")             \
    USE(page_load, "load.js")                 \
    USE(page_model, "model.js")               \
    USE(page_names, "names.js")               \
    USE(page_panes, "panes.js")               \
    USE(page_pprof, "pprof.js")               \
    USE(page_protobuf, "protobuf.js")         \
    USE(page_scene, "scene.js")               \
    USE(page_search, "search.js")             \
    USE(page_selection, "selection.js")       \
    USE(page_state, "state.js")               \
    USE(page_table, "table.js")               \
    USE(page_timeline, "timeline.js")         \
    USE(page_tooltip, "tooltip.js")           \
    USE(page_tree, "tree.js")                 \
    USE(page_mutator, "utilization.js")       \
    USE(page_curve, "utilization_chart.js")   \
    USE(page_waits, "waits.js")               \
    USE(page_main, "main.js")

#define DEFINE(name, file) ASSET_DEFINE(name, "views/page/" file);
#define LIST(name, file) &(name),

EACH_FILE(DEFINE)

const struct asset *const page_assets[] = {EACH_FILE(LIST) NULL};
