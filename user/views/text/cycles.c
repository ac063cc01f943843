/* The text report's table of instructions per cycle, for a profile that has both. */
#include <sys/param.h>

#include "views/amount.h"
#include "views/text/layout.h"

enum {
    DEFAULT_ROWS = 20
};

/* Either may have one of perf's modifiers after a colon. */
static bool find_event(const struct profile *profile, const char *name, size_t *column)
{
    for (*column = 0; *column < profile->sample_types.count; ++*column) {
        const char *type = values_type(profile, *column);
        if (strncmp(type, name, strlen(name)) == 0 && strchr(":", type[strlen(name)]))
            return true;
    }
    return false;
}

static void write_figures(struct text_page *page, struct weight weight, int64_t all_cycles)
{
    page_print(page, STYLE_PLAIN, "%14lld %7s %14lld ", (long long)weight.value,
               amount_share(weight.value, all_cycles).text, (long long)weight.base);
    page_print(page, STYLE_BOLD, "%6.2f  ", (double)weight.base / (double)weight.value);
}

static int compare_cycles(const void *left_pointer, const void *right_pointer)
{
    const struct total *left = left_pointer;
    const struct total *right = right_pointer;
    return COMPARE(right->own.value, left->own.value) ?: COMPARE(left->function, right->function);
}

void text_write_cycles(struct text_page *page)
{
    /* With instructions as the base, one pass sums both. */
    struct view view = page->totals->view;
    if (TAKE(view.has_base, true) || !find_event(view.profile, "instructions", &view.base_column) ||
        !(find_event(view.profile, "cycles", &view.column) ||
          find_event(view.profile, "cpu-cycles", &view.column)))
        return;
    CLEANUP(totals_deinit) struct totals totals;
    totals_init(&totals, view);
    if (totals.sum.value <= 0)
        return;
    vector_sort(&totals.functions, compare_cycles);
    struct text_page own = {.stream = page->stream, .options = page->options, .totals = &totals};
    page_end_line(&own);
    page_print(&own, STYLE_BOLD, "%22s %14s %6s  %s", "Own cycles", "Instructions", "IPC",
               "Function");
    page_end_line(&own);
    write_figures(&own, totals.sum, totals.sum.value);
    page_print(&own, STYLE_DIM, "(all)");
    page_end_line(&own);
    size_t count = MIN(totals.functions.count, page->options->tables.rows ?: DEFAULT_ROWS);
    for (const struct total *row = totals.functions.items;
         row < totals.functions.items + count && row->own.value > 0; row++) {
        write_figures(&own, row->own, totals.sum.value);
        page_function(&own, row->function, page_room(&own));
        page_end_line(&own);
    }
}
