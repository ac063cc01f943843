#include "views/svg.h"

#include <math.h>
#include <sys/param.h>

#include "base/hash.h"
#include "views/amount.h"
#include "views/tables/call_tree.h"
#include "views/text/fit.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADER_HEIGHT = 52,
    ROW_HEIGHT = 17,
    TEXT_INSET = 3,
    FEWEST_CHARACTERS = 4,
    LONGEST_TOOLTIP = 400,
    MOST_ROWS = 1200,
    MOST_BOXES = 50000, /* a browser labours over more */
};

#define CHARACTER_WIDTH 6.65 /* of an 11px monospace font */
#define NARROWEST_BOX 0.3

struct shade {
    int red;
    int green;
    int blue;
};

struct flame {
    const struct view *view;
    FILE *stream;
    struct frames frames;
    call_tree nodes;
    uint32_t rows;
};

static void flame_deinit(struct flame *flame)
{
    frames_deinit(&flame->frames);
    vector_deinit(&flame->nodes);
}

static void build_tree(struct flame *flame)
{
    AUTO_FREE struct weight *weights = view_weights_by_stack(flame->view);
    double whole = 0;
    for (uint32_t id = 0; id < interner_count(&flame->view->profile->stacks); id++) {
        if (weights[id].value < 0)
            weights[id] = (struct weight){0};
        whole += (double)weights[id].value;
    }
    double lightest = fmin(whole, 0x1p63) * NARROWEST_BOX / (WIDTH - 2 * MARGIN);
    struct call_tree_limits limits = {(int64_t)lightest, MOST_BOXES, MOST_ROWS - 1};
    call_tree_build(&flame->frames, weights, limits, &flame->nodes);
}

static double width_of(const struct flame *flame, const struct call_node *node)
{
    int64_t whole = flame->nodes.items[0].total.value;
    return (WIDTH - 2 * MARGIN) *
           (whole ? (double)node->total.value / (double)whole : !node->depth);
}

/* What only the base has takes no room. */
static bool is_visible(const struct flame *flame, const struct call_node *node)
{
    return width_of(flame, node) >= NARROWEST_BOX;
}

/* Takes printable text, and frees it. */
static void write_escaped(FILE *stream, char *text)
{
    static const char special[] = "<>&\"";
    static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;"};
    for (const char *at = text; *at; at++) {
        const char *found = strchr(special, *at);
        if (found)
            fputs(entities[found - special], stream);
        else
            fputc(*at, stream);
    }
    free(text);
}

/* From grey for no change to red for all new, or to blue for half or less. */
static struct shade shade_of_change(double growth)
{
    int fade = (int)(130 * fmin(fabs(growth), 1));
    return growth > 0 ? (struct shade){232 + fade / 8, 232 - fade, 232 - fade}
                      : (struct shade){232 - fade, 232 - fade / 2, 232 + fade / 8};
}

static struct shade shade_of_kind(enum frame_kind kind)
{
    int colour = (int)frame_kind_colour(kind);
    return (struct shade){colour >> 16, colour >> 8 & 0xff, colour & 0xff};
}

static struct shade shade_of(const struct flame *flame, const struct call_node *node,
                             const char *name)
{
    if (flame->view->has_base)
        return shade_of_change((double)weight_change(node->total) /
                               (double)MAX(node->total.value, 1));
    /* Neighbours differ a little, and a function looks the same everywhere. */
    int shift = (int)(hash_bytes(name, strlen(name)) % 25) - 16;
    struct shade shade = shade_of_kind(node->kind);
    return (struct shade){shade.red + shift / 2, shade.green + shift, shade.blue + shift};
}

static void write_box(FILE *stream, double left, int top, double width, struct shade shade)
{
    fprintf(stream,
            "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"#%02x%02x%02x\"/>", left,
            top, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1, shade.red, shade.green,
            shade.blue);
}

static void write_node(const struct flame *flame, const struct call_node *node, double left)
{
    FILE *stream = flame->stream;
    struct unit unit = view_unit(flame->view);
    const char *name = node->depth ? frames_name(&flame->frames, node->function) : "all";
    fputs("<g><title>", stream);
    write_escaped(stream, fit_name(name, LONGEST_TOOLTIP));
    fprintf(stream, " (%s, %s", amount_of(unit, node->total.value).text,
            amount_share(node->total.value, flame->nodes.items[0].total.value).text);
    if (flame->view->has_base)
        fprintf(stream, "; %s against the base",
                amount_of_change(unit, weight_change(node->total)).text);
    if (*node->tiers.text)
        fprintf(stream, "; %s", node->tiers.text);
    if (node->depth && frames_function(&flame->frames, node->function)->needs_binary) {
        fputs("; in ", stream);
        write_escaped(stream, fit_text(node->binary, LONGEST_TOOLTIP));
    }
    fputs(")</title>", stream);

    int top = HEADER_HEIGHT + (int)(flame->rows - 1 - node->depth) * ROW_HEIGHT;
    double width = width_of(flame, node);
    write_box(stream, left, top, width, shade_of(flame, node, name));
    int characters = (int)((width - 2 * TEXT_INSET) / CHARACTER_WIDTH);
    if (characters >= FEWEST_CHARACTERS) {
        fprintf(stream, "<text x=\"%.1f\" y=\"%d\">", left + TEXT_INSET, top + ROW_HEIGHT - 5);
        write_escaped(stream, (characters < 16 ? fit_text : fit_name)(name, characters));
        fputs("</text>", stream);
    }
    fputs("</g>\n", stream);
}

/* Works from right to left. */
static void write_legend_entry(FILE *stream, double *right, struct shade shade, const char *name)
{
    *right -= (double)strlen(name) * CHARACTER_WIDTH + 2 * TEXT_INSET + 4;
    write_box(stream, *right, 26, (double)strlen(name) * CHARACTER_WIDTH + 2 * TEXT_INSET, shade);
    fprintf(stream, "<text x=\"%.1f\" y=\"38\">%s</text>\n", *right + TEXT_INSET, name);
}

static void write_legend(const struct flame *flame)
{
    double right = WIDTH - MARGIN + 4;
    if (flame->view->has_base) {
        write_legend_entry(flame->stream, &right, shade_of_change(1), "grew");
        write_legend_entry(flame->stream, &right, shade_of_change(-1), "shrank");
        return;
    }
    bool is_used[FRAME_KIND_COUNT] = {0};
    vector_for_each(node, &flame->nodes)
        is_used[node->kind] |= is_visible(flame, node);
    for (int kind = FRAME_NOTE; kind-- > 0;)
        if (is_used[kind])
            write_legend_entry(flame->stream, &right, shade_of_kind(kind), frame_kind_name(kind));
}

static void write_header(const struct flame *flame)
{
    FILE *stream = flame->stream;
    unsigned height = HEADER_HEIGHT + flame->rows * ROW_HEIGHT + MARGIN;
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\" "
            "font-size=\"11\" fill=\"#1a1a1a\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n"
            "<text x=\"%d\" y=\"20\" font-size=\"14\" font-weight=\"bold\">",
            WIDTH, height, WIDTH, height, MARGIN);
    AUTO_FREE char *title = view_title(flame->view);
    write_escaped(stream, fit_text(title, 120));

    struct unit unit = view_unit(flame->view);
    struct weight whole = flame->nodes.items[0].total;
    fprintf(stream, "</text>\n<text x=\"%d\" y=\"38\">Total %s", MARGIN,
            amount_of(unit, whole.value).text);
    if (flame->view->has_base)
        fprintf(stream, ", against %s in the base", amount_of(unit, whole.base).text);
    else if (flame->view->profile->duration > 0)
        fprintf(stream, " in %s", amount_of_time(flame->view->profile->duration).text);
    fputs("</text>\n", stream);
    write_legend(flame);
}

int svg_write(const struct view *view, FILE *stream)
{
    CLEANUP(flame_deinit) struct flame flame = {.view = view, .stream = stream};
    frames_init_for_view(&flame.frames, view);
    build_tree(&flame);
    vector_for_each(node, &flame.nodes)
        if (is_visible(&flame, node))
            flame.rows = MAX(flame.rows, node->depth + 1);
    write_header(&flame);
    double next_left[MOST_ROWS + 1] = {MARGIN}; /* in each row */
    vector_for_each(node, &flame.nodes) {
        if (!is_visible(&flame, node))
            continue;
        write_node(&flame, node, next_left[node->depth]);
        next_left[node->depth + 1] = next_left[node->depth];
        next_left[node->depth] += width_of(&flame, node);
    }
    fputs("</svg>\n", stream);
    return 0;
}
