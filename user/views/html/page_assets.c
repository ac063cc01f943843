#include "views/html/page_assets.h"

/* Later styles override earlier ones, and main.js comes last because it is the one that runs. */
#define EACH_FILE(USE)                               \
    USE(page_theme, "common/theme.css")              \
    USE(page_layout, "layout.css")                   \
    USE(page_tables, "tables/tables.css")            \
    USE(page_body, "body.html")                      \
    USE(page_canvas, "common/canvas.js")             \
    USE(page_dom, "common/dom.js")                   \
    USE(page_format, "common/format.js")             \
    USE(page_tooltip, "common/tooltip.js")           \
    USE(page_controls, "controls/controls.js")       \
    USE(page_filters, "controls/filters.js")         \
    USE(page_header, "controls/header.js")           \
    USE(page_leaks, "controls/leaks.js")             \
    USE(page_panes, "controls/panes.js")             \
    USE(page_gc_log, "data/collector_log.js")        \
    USE(page_glossary, "data/glossary.js")           \
    USE(page_interner, "data/interner.js")           \
    USE(page_kinds, "data/kinds.js")                 \
    USE(page_labels, "data/labels.js")               \
    USE(page_load, "data/load.js")                   \
    USE(page_model, "data/model.js")                 \
    USE(page_names, "data/names.js")                 \
    USE(page_pprof, "data/pprof.js")                 \
    USE(page_protobuf, "data/protobuf.js")           \
    USE(page_flame, "graph/flame.js")                \
    USE(page_flame_paint, "graph/flame_paint.js")    \
    USE(page_legend, "graph/legend.js")              \
    USE(page_activity, "scene/activity.js")          \
    USE(page_analysis, "scene/analysis.js")          \
    USE(page_cut, "scene/cut.js")                    \
    USE(page_scene, "scene/scene.js")                \
    USE(page_search, "scene/search.js")              \
    USE(page_selection, "scene/selection.js")        \
    USE(page_state, "scene/state.js")                \
    USE(page_tree, "scene/tree.js")                  \
    USE(page_mutator, "scene/utilization.js")        \
    USE(page_details, "tables/details.js")           \
    USE(page_groups, "tables/groups.js")             \
    USE(page_instructions, "tables/instructions.js") \
    USE(page_table, "tables/table.js")               \
    USE(page_axis, "time/axis.js")                   \
    USE(page_collector, "time/collector.js")         \
    USE(page_heat_map, "time/heat_map.js")           \
    USE(page_lanes, "time/lanes.js")                 \
    USE(page_timeline, "time/timeline.js")           \
    USE(page_curve, "time/utilization_chart.js")     \
    USE(page_waits, "time/waits.js")                 \
    USE(page_main, "main.js")

#define DEFINE(name, file) ASSET_DEFINE(name, "views/page/" file);
#define LIST(name, file) &(name),

EACH_FILE(DEFINE)

const struct asset *const page_assets[] = {EACH_FILE(LIST) NULL};
