#include <math.h>
#include <sys/param.h>

#include "compare/noise.h"
#include "compare/show.h"
#include "compare/unnamed.h"
#include "views/amount.h"
#include "views/text/fit.h"
#include "views/text/layout.h"

enum {
    COLUMN_WIDTH = 10,
    SHARE_WIDTH = 7,
    MOST_NOTES = 8,
    NARROWEST_WITH_NOISE = 100,
};

static struct amount percent(const struct comparison *comparison, double value, bool has_sign)
{
    struct amount amount = {"-"};
    if (comparison->total.before != 0)
        snprintf(amount.text, sizeof(amount.text), has_sign ? "%+.1f%%" : "%.1f%%",
                 100 * value / fabs(comparison->total.before));
    return amount;
}

/* A mean count has a decimal, unless it is large. */
static struct amount amount(const struct comparison *comparison, double value, bool has_sign)
{
    if (comparison->runs->is_normalized)
        return percent(comparison, value, has_sign && value != 0);
    struct unit unit = values_unit(&comparison->all, 0);
    if (unit.dimension == DIMENSION_OTHER && fabs(value) < 1000) {
        unit = (struct unit){DIMENSION_FRACTION, 10};
        value *= 10;
    }
    return (has_sign ? amount_of_change : amount_of)(unit, value_of_real(round(value)));
}

char *comparison_verdict(const struct comparison_report *report)
{
    const struct comparison *comparison = report->comparison;
    const struct function_change *cause = comparison_find_regression(comparison, report->limit);
    double rise = change_rise(comparison->total);
    double limit = 100 * report->limit;
    if (comparison_exceeds(comparison, rise, report->limit))
        return must_format("the total rose by %s, which is above the limit of %g%%%s%.200s",
                           percent(comparison, rise, false).text, limit,
                           cause ? "; look first at " : "",
                           cause ? frames_name(&comparison->frames, cause->function) : "");
    if (cause)
        return must_format("%.200s rose by %s of the total, which is above the limit of %g%%",
                           frames_name(&comparison->frames, cause->function),
                           percent(comparison, function_rise(cause), false).text, limit);
    return must_format("nothing rose by more than both %g%% of the total and its noise", limit);
}

void comparison_notes(const struct comparison *comparison, struct interner *notes)
{
    vector_for_each(run, &comparison->runs->items) {
        vector_for_each(comment, &run->profile.comments) {
            const char *text = profile_string(&run->profile, *comment);
            /* A filter's note has other figures in every run. */
            if (strstr(text, UNNAMED_NOTE) == text ||
                (interner_count(notes) < MOST_NOTES && *text != '#' &&
                 strstr(text, "Filtered to ") != text))
                interner_add_text(notes, text);
        }
    }
}

static enum text_style style_of(struct change change)
{
    if (change_is_noise(change))
        return STYLE_DIM;
    return change_size(change) > 0 ? STYLE_HOT : STYLE_BETTER;
}

static void write_summary(struct text_page *page, const struct comparison_report *report)
{
    const struct comparison *comparison = report->comparison;
    const struct runs *runs = comparison->runs;
    const struct run *last = &runs->items.items[runs->items.count - 1];
    AUTO_FREE char *title = view_title(&(struct view){&last->profile, .column = runs->column});
    page_paragraph(page, STYLE_BOLD, "%s: %zu run%s before, %zu after", title, runs->counts[BEFORE],
                   runs->counts[BEFORE] == 1 ? "" : "s", runs->counts[AFTER]);
    struct change total = comparison->total;
    if (runs->is_normalized)
        page_paragraph(page, STYLE_PLAIN, "Normalized: each figure is a share of its run's total");
    else
        page_paragraph(page, style_of(total),
                       "Total %s before, %s after: %s (%s), %s the noise of %s",
                       amount(comparison, total.before, false).text,
                       amount(comparison, total.after, false).text,
                       amount(comparison, change_size(total), true).text,
                       percent(comparison, change_size(total), true).text,
                       change_is_noise(total) ? "within" : "beyond",
                       percent(comparison, total.noise, false).text);
    if (report->has_limit) {
        AUTO_FREE char *verdict = comparison_verdict(report);
        bool fails = comparison_has_regression(comparison, report->limit);
        page_paragraph(page, fails ? STYLE_HOT : STYLE_BETTER, "%s: %s",
                       fails ? "Failed" : "Passed", verdict);
    }
    if (runs->items.count < NOISE_FEWEST_RUNS)
        page_paragraph(page, STYLE_WARM,
                       "So few runs do not show how runs vary, so this is mostly the noise of "
                       "sampling. Give directories of five runs.");
    CLEANUP(interner_deinit) struct interner notes = {0};
    comparison_notes(comparison, &notes);
    for (uint32_t id = 0; id < interner_count(&notes); id++)
        page_paragraph(page, STYLE_DIM, "%s", (const char *)interner_data(&notes, id));
}

static void write_change(struct text_page *page, const struct comparison *comparison,
                         struct change change)
{
    page_print(page, style_of(change), "%*s%s", COLUMN_WIDTH,
               amount(comparison, change_size(change), true).text,
               change_is_noise(change) && change_size(change) != 0 ? "~" : " ");
}

static bool shows_noise(const struct text_page *page)
{
    return !page->options->width || page->options->width >= NARROWEST_WITH_NOISE;
}

static void write_row(struct text_page *page, const struct comparison *comparison,
                      const struct function_change *row)
{
    write_change(page, comparison, row->total);
    if (!comparison->runs->is_normalized)
        page_print(page, style_of(row->total), "%*s", SHARE_WIDTH,
                   percent(comparison, change_size(row->total), change_size(row->total) != 0).text);
    if (shows_noise(page))
        page_print(page, STYLE_DIM, "%*s", COLUMN_WIDTH,
                   amount(comparison, row->total.noise, false).text);
    page_print(page, STYLE_PLAIN, "%*s%*s ", COLUMN_WIDTH,
               amount(comparison, row->total.before, false).text, COLUMN_WIDTH,
               amount(comparison, row->total.after, false).text);
    write_change(page, comparison, row->own);
    page_print(page, STYLE_PLAIN, " ");
    const struct shown_function *function = frames_function(&comparison->frames, row->function);
    AUTO_FREE char *name =
        fit_name(frames_name(&comparison->frames, row->function), page_room(page));
    page_print(page, function->is_kernel ? STYLE_KERNEL : STYLE_PLAIN, "%s", name);
    if ((function->is_kernel || function->needs_binary) && comparison->frames.grain != BY_BINARY)
        page_print(page, STYLE_DIM, "  %s", function->binary);
    page_end_line(page);
}

int comparison_write_text(const struct comparison_report *report,
                          const struct text_options *options, FILE *stream)
{
    const struct comparison *comparison = report->comparison;
    struct text_page page = {.stream = stream, .options = options};
    write_summary(&page, report);
    page_end_line(&page);
    page_print(&page, STYLE_BOLD, "%*s ", COLUMN_WIDTH, "Total +/-");
    if (!comparison->runs->is_normalized)
        page_print(&page, STYLE_BOLD, "%*s", SHARE_WIDTH, "%");
    if (shows_noise(&page))
        page_print(&page, STYLE_BOLD, "%*s", COLUMN_WIDTH, "Noise");
    page_print(&page, STYLE_BOLD, "%*s%*s %*s  %s", COLUMN_WIDTH, "Before", COLUMN_WIDTH, "After",
               COLUMN_WIDTH, "Own +/-", view_grain_heading(comparison->frames.grain));
    page_end_line(&page);
    AUTO_VECTOR function_change_vector rows = comparison_rows(comparison, report->order);
    size_t shown = MIN(rows.count, options->tables.rows ?: DEFAULT_FUNCTIONS);
    for (size_t i = 0; i < shown; i++)
        write_row(&page, comparison, &rows.items[i]);
    if (shown < rows.count)
        page_paragraph(&page, STYLE_DIM, "and %zu more (see -n)", rows.count - shown);
    page_end_line(&page);
    page_paragraph(&page, STYLE_DIM,
                   "The %s is first. Figures are means for one run; ~ is within noise.",
                   report->order == ORDER_BY_CAUSE ? "likeliest cause" : "largest change");
    return 0;
}
