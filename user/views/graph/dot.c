#include "views/graph/dot.h"

#include <math.h>

#include "views/amount.h"
#include "views/graph/call_graph.h"
#include "views/text/fit.h"

enum {
    WIDEST_NAME = 48,
    LONGEST_TOOLTIP = 400,
    SMALLEST_FONT = 10,
    LARGEST_FONT = 26,
};

struct drawing {
    FILE *stream;
    const struct totals *totals;
};

/* Takes printable text, and frees it. Graphviz reads entities even in plain strings. */
static void write_escaped(FILE *stream, char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', stream);
        fputc(*at, stream);
        if (*at == '&')
            fputs("amp;", stream);
    }
    free(text);
}

static void write_amount(const struct drawing *drawing, const char *before, struct weight weight)
{
    const struct totals *totals = drawing->totals;
    int64_t change = weight_change(weight);
    bool has_base = totals->view.has_base;
    fprintf(drawing->stream, "%s%s (%s)", before,
            (has_base ? amount_of_change : amount_of)(view_unit(&totals->view), change).text,
            (has_base ? amount_share_change : amount_share)(change, totals->whole).text);
}

/* From 0 to 1. The root makes a tenth of the whole stand out from a hundredth. */
static double prominence(const struct drawing *drawing, struct weight weight)
{
    double whole = fmax((double)drawing->totals->whole, 1);
    return sqrt(fmin((double)llabs(weight_change(weight)) / whole, 1));
}

/* From grey to red, or to blue for what shrank. */
static void write_colour(const struct drawing *drawing, const char *attribute, struct weight weight,
                         double most_saturation, double brightness)
{
    fprintf(drawing->stream, " %s=\"%.2f %.2f %.2f\"", attribute,
            weight_change(weight) < 0 ? 0.6 : 0.02, most_saturation * prominence(drawing, weight),
            brightness);
}

static void write_node(const struct drawing *drawing, size_t index, const struct total *node)
{
    FILE *stream = drawing->stream;
    const char *name = frames_name(&drawing->totals->frames, node->function);
    const struct shown_function *shown = frames_function(&drawing->totals->frames, node->function);
    fprintf(stream, "  n%zu [label=\"", index);
    write_escaped(stream, fit_name(name, WIDEST_NAME));
    fputs(shown->kind == FRAME_INLINED ? INLINED_MARK : "", stream);
    if (*shown->binary && strcmp(shown->binary, name) != 0) {
        fputs("\\n", stream);
        write_escaped(stream, fit_text(shown->binary, WIDEST_NAME));
    }
    if (!weight_is_zero(node->own))
        write_amount(drawing, "\\nown ", node->own);
    write_amount(drawing, "\\ntotal ", node->total);
    fputs("\" tooltip=\"", stream);
    write_escaped(stream, fit_name(name, LONGEST_TOOLTIP));
    fprintf(stream, "\" fontsize=%.0f",
            SMALLEST_FONT + (LARGEST_FONT - SMALLEST_FONT) * prominence(drawing, node->own));
    write_colour(drawing, "color", node->total, 1, 0.65);
    write_colour(drawing, "fillcolor", node->total, 0.3, 0.98);
    fputs("];\n", stream);
}

static void write_edge(const struct drawing *drawing, const struct call_edge *edge)
{
    double weight = prominence(drawing, edge->weight);
    fprintf(drawing->stream, "  n%u -> n%u [", edge->caller, edge->callee);
    write_amount(drawing, "label=\" ", edge->weight);
    fprintf(drawing->stream, "\" penwidth=%.1f weight=%.0f", 1 + 4 * weight * weight,
            1 + 99 * weight * weight);
    write_colour(drawing, "color", edge->weight, 1, 0.65);
    fprintf(drawing->stream, "%s];\n", edge->is_indirect ? " style=dashed" : "");
}

static void write_header(const struct drawing *drawing, const struct call_graph *graph)
{
    FILE *stream = drawing->stream;
    const struct totals *totals = drawing->totals;
    struct unit unit = view_unit(&totals->view);
    AUTO_FREE char *title = view_title(&totals->view);
    fputs("digraph calls {\n  graph [fontname=Helvetica labelloc=t labeljust=l label=\"", stream);
    write_escaped(stream, fit_text(title, 120));
    fprintf(stream, "\\lTotal %s", amount_of(unit, totals->sum.value).text);
    if (totals->view.has_base)
        fprintf(stream, ", against %s in the base", amount_of(unit, totals->sum.base).text);
    if (graph->nodes.count < totals->functions.count)
        fprintf(stream, "\\l%zu of %zu boxes (see -n); a dashed call passes through others",
                graph->nodes.count, totals->functions.count);
    fputs("\\l\"];\n"
          "  node [shape=box style=filled fontname=Helvetica];\n"
          "  edge [fontname=Helvetica fontsize=10];\n",
          stream);
}

int dot_write(const struct view *view, size_t node_count, FILE *stream)
{
    CLEANUP(totals_deinit) struct totals totals;
    totals_init(&totals, *view);
    CLEANUP(call_graph_deinit) struct call_graph graph;
    call_graph_init(&graph, &totals, node_count);
    const struct drawing drawing = {stream, &totals};
    write_header(&drawing, &graph);
    for (size_t i = 0; i < graph.nodes.count; i++)
        write_node(&drawing, i, &graph.nodes.items[i]);
    vector_for_each(edge, &graph.edges)
        write_edge(&drawing, edge);
    fputs("}\n", stream);
    return 0;
}
