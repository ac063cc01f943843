/* --callers and --tree: why a function runs. */
#include <sys/param.h>

#include "views/tables/call_tree.h"
#include "views/text/layout.h"

enum {
    INDENT = 2,
    /* Past so many levels the indentation starts again, after the number that it leaves out. */
    MOST_LEVELS = 40,
    FEWEST_LEVELS = 4,
};

/* Ends the line. Only the binary tells the `main` of one program from another's. */
static void write_callee(struct text_page *page, uint32_t function)
{
    const struct shown_function *shown = frames_function(&page->totals->frames, function);
    page_function(page, function, page_room(page));
    if (shown->needs_binary)
        page_print(page, STYLE_DIM, "  %s", shown->binary);
    page_end_line(page);
}

static void write_neighbors(struct text_page *page, const char *heading, const total_vector *rows)
{
    if (!rows->count)
        return;
    page_weight_heading(page, "Total");
    page_before_after_heading(page);
    page_print(page, STYLE_BOLD, " %s", heading);
    page_end_line(page);
    size_t shown = MIN(rows->count, page->options->tables.rows ?: DEFAULT_FUNCTIONS);
    for (const struct total *row = rows->items; row < rows->items + shown; row++) {
        page_weight(page, row->total, true);
        page_before_after(page, row->total);
        page_print(page, STYLE_PLAIN, " ");
        write_callee(page, row->function);
    }
    if (shown < rows->count)
        page_paragraph(page, STYLE_DIM, "and %zu more (see -n)", rows->count - shown);
}

static void write_function(struct text_page *page, const struct total *function,
                           const void *context)
{
    (void)context;
    AUTO_VECTOR total_vector callers = {0};
    AUTO_VECTOR total_vector callees = {0};
    totals_of_neighbors(page->totals, function->function, &callers, &callees);
    write_neighbors(page, "Callers", &callers);
    write_neighbors(page, "Callees", &callees);
}

void text_write_callers(struct text_page *page)
{
    page_each_match(page, page->options->tables.callers, write_function, NULL);
}

static void write_indentation(struct text_page *page, size_t level)
{
    size_t levels = MAX(MIN(page_room(page) / 2 / INDENT, MOST_LEVELS), FEWEST_LEVELS);
    if (level >= levels)
        page_print(page, STYLE_DIM, "+%zu ", level - level % levels);
    page_pad_to(page, page->column + INDENT * (level % levels));
}

void text_write_tree(struct text_page *page)
{
    AUTO_VECTOR call_tree tree = {0};
    call_tree_for_report(page->totals, &page->options->tables, &tree);
    page_end_line(page);
    page_weight_heading(page, "Own");
    page_weight_heading(page, "Total");
    page_print(page, STYLE_BOLD, " Call tree");
    page_end_line(page);
    struct weight shown = {0};
    vector_for_each(node, &tree) {
        weight_add(&shown, node->own);
        if (!node->depth)
            continue;
        page_weight(page, node->own, true);
        page_weight(page, node->total, false);
        page_print(page, STYLE_PLAIN, " ");
        write_indentation(page, node->depth - 1);
        write_callee(page, node->function);
    }
    struct weight rest = page->totals->sum;
    weight_add(&rest, (struct weight){-shown.value, -shown.base});
    if (!weight_is_zero(rest)) {
        page_weight(page, rest, false);
        page_print(page, STYLE_DIM, " in lighter calls (see -n)");
        page_end_line(page);
    }
}
