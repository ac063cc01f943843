/* The text report's table of instructions per cycle, for a profile that has both. */
#include <sys/param.h>

#include "base/text.h"
#include "views/amount.h"
#include "views/text/layout.h"

enum {
    DEFAULT_ROWS = 20,
    FEWEST_SAMPLES = 20, /* for a ratio that is more than chance */
};

/* Either may have one of perf's modifiers after a colon. */
static bool find_event(const struct profile *profile, const char *name, size_t *column)
{
    for (*column = 0; *column < profile->sample_types.count; ++*column) {
        const char *type = values_type(profile, *column);
        if (starts_with(type, name) && strchr(":", type[strlen(name)]))
            return true;
    }
    return false;
}

static void write_figures(struct text_page *page, struct weight weight, int64_t fewest_cycles)
{
    int64_t all_cycles = page->totals->sum.value;
    page_print(page, STYLE_PLAIN, "%14lld %7s %14lld ", (long long)weight.value,
               amount_share(weight.value, all_cycles).text, (long long)weight.base);
    if (weight.value < fewest_cycles)
        page_print(page, STYLE_DIM, "%6s  ", "-");
    else
        page_print(page, STYLE_BOLD, "%6.2f  ", (double)weight.base / (double)weight.value);
}

static int64_t cycles_in_fewest_samples(const struct totals *totals)
{
    const struct profile *profile = totals->view.profile;
    int64_t samples = 0;
    size_t counts;
    if (!find_event(profile, "samples", &counts))
        return 0;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        if (view_weight(&totals->view, id).value)
            value_add(&samples, profile_values(profile, id)[counts]);
    return value_of_real((double)totals->sum.value * FEWEST_SAMPLES / (double)MAX(samples, 1));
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
    int64_t fewest_cycles = cycles_in_fewest_samples(&totals);
    write_figures(&own, totals.sum, 0);
    page_print(&own, STYLE_DIM, "(all)");
    page_end_line(&own);
    size_t count = MIN(totals.functions.count, page->options->tables.rows ?: DEFAULT_ROWS);
    for (const struct total *row = totals.functions.items;
         row < totals.functions.items + count && row->own.value > 0; row++) {
        write_figures(&own, row->own, fewest_cycles);
        page_function(&own, row->function, page_room(&own));
        page_end_line(&own);
    }
}
