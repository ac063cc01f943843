/* The text report's table of leaked goroutines: where they wait, and what started them. */
#include <sys/param.h>

#include "base/text.h"
#include "profile/labels.h"
#include "views/text/layout.h"

enum {
    DEFAULT_PLACES = 10
};

/* All but the line are strings of the profile's. */
struct leak_place {
    uint32_t function;
    uint32_t file;
    uint32_t line;
    uint32_t reason;
    uint32_t creator;
    uint32_t created_at;
};

struct leak_row {
    struct leak_place place;
    struct weight weight;
};

typedef VECTOR(struct leak_row) leak_rows;

static bool is_machinery(const char *name)
{
    return starts_with_any(name, PREFIXES("runtime.", "sync.", "internal/"));
}

/* The innermost call that is the program's own. */
static struct leak_place find_wait(const struct profile *profile, struct profile_stack stack)
{
    for (size_t i = 0; i < stack.count; i++) {
        const struct profile_location *location = profile_location(profile, stack.locations[i]);
        for (size_t j = 0; j < location->line_count; j++) {
            const struct profile_line *line = &location->lines[j];
            const struct profile_function *function = profile_function(profile, line->function);
            if (!is_machinery(profile_string(profile, function->name)))
                return (struct leak_place){function->name, function->file, .line = line->line};
        }
    }
    return (struct leak_place){0};
}

static int compare_rows(const void *left, const void *right)
{
    const struct leak_row *one = left;
    const struct leak_row *other = right;
    return weight_compare(one->weight, other->weight)
               ?: memcmp(&one->place, &other->place, sizeof(one->place));
}

static struct weight list_leaks(const struct view *view, leak_rows *rows)
{
    const struct profile *profile = view->profile;
    CLEANUP(interner_deinit) struct interner places = {0};
    struct weight sum = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        if (!label_string(profile, sample->labels, LABEL_LEAK))
            continue;
        struct leak_place place = find_wait(profile, profile_stack(profile, sample->stack));
        place.reason = label_string(profile, sample->labels, LABEL_WAIT_REASON);
        place.creator = label_string(profile, sample->labels, LABEL_CREATED_BY);
        place.created_at = label_string(profile, sample->labels, LABEL_CREATED_AT);
        uint32_t row = interner_add(&places, &place, sizeof(place));
        vector_resize(rows, interner_count(&places));
        rows->items[row].place = place;
        weight_add(&rows->items[row].weight, view_weight(view, id));
        weight_add(&sum, view_weight(view, id));
    }
    vector_sort(rows, compare_rows);
    return sum;
}

static void write_row(struct text_page *page, const struct leak_row *row)
{
    const struct profile *profile = page->totals->view.profile;
    const struct leak_place *place = &row->place;
    page_weight(page, row->weight, true);
    size_t indent = page->column;
    page_print(page, STYLE_PLAIN, " %s in %s", profile_string(profile, place->reason),
               profile_string(profile, place->function));
    if (place->line)
        page_print(page, STYLE_DIM, "  %s:%u", basename(profile_string(profile, place->file)),
                   place->line);
    page_end_line(page);
    if (!place->creator)
        return;
    page_pad_to(page, indent);
    page_print(page, STYLE_PLAIN, "   started by %s", profile_string(profile, place->creator));
    page_print(page, STYLE_DIM, "  %s", basename(profile_string(profile, place->created_at)));
    page_end_line(page);
}

void text_write_leaks(struct text_page *page)
{
    const struct view *view = &page->totals->view;
    if (strcmp(values_type(view->profile, view->column), "goroutine") != 0)
        return;
    AUTO_VECTOR leak_rows rows = {0};
    struct weight sum = list_leaks(view, &rows);
    if (!rows.count)
        return;
    page_end_line(page);
    page_paragraph(page, STYLE_HOT, "Leaked goroutines, which nothing can wake any more: %lld",
                   (long long)sum.value);
    page_weight_heading(page, "Leaked");
    page_print(page, STYLE_BOLD, " Where they wait");
    page_end_line(page);
    size_t shown = MIN(rows.count, page->options->tables.rows ?: DEFAULT_PLACES);
    struct weight rest = {0};
    for (size_t i = 0; i < rows.count; i++) {
        if (i < shown)
            write_row(page, &rows.items[i]);
        else
            weight_add(&rest, rows.items[i].weight);
    }
    page_rest(page, rest, rows.count - shown);
}
