/* The text report's table of what grew: the stacks whose memory was still in use at the end. */
#include <sys/param.h>

#include "views/text/layout.h"

enum {
    DEFAULT_STACKS = 8,
    MOST_CALLERS = 5,
    NARROWEST_CALLER = 16,
};

struct grown_stack {
    uint32_t id;
    struct weight weight;
};

static int compare_growth(const void *left_pointer, const void *right_pointer)
{
    const struct grown_stack *left = left_pointer;
    const struct grown_stack *right = right_pointer;
    return COMPARE(right->weight.value, left->weight.value) ?: COMPARE(left->id, right->id);
}

/* What a language's library puts between a program and malloc. */
static bool is_plumbing(const char *name)
{
    static const char *const starts[] = {
        "operator new", "std::",  "__gnu_cxx::", "alloc::", "<alloc::",  "core::",
        "<core::",      "<std::", "__rust_",     "__rdl_",  "__rustc::",
    };
    for (size_t i = 0; i < ARRAY_COUNT(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static void write_stack(struct text_page *page, const struct grown_stack *row)
{
    const struct frames *frames = &page->totals->frames;
    AUTO_VECTOR shown_stack stack = {0};
    frames_expand(frames, row->id, &stack);
    page_weight(page, row->weight, true);
    size_t shown = 0;
    vector_for_each(frame, &stack) {
        const char *name = frames_name(frames, frame->function);
        if (is_plumbing(name) && frame < stack.items + stack.count - 1)
            continue;
        if (shown > MOST_CALLERS || (shown && page_room(page) < NARROWEST_CALLER))
            break;
        page_print(page, STYLE_DIM, shown ? " < " : " ");
        page_function(page, frame->function, page_room(page));
        if (!shown++ && frame->line)
            page_print(page, STYLE_DIM, " %s:%u",
                       basename(profile_string(frames->profile, frame->file)), frame->line);
        if (strcmp(name, "main") == 0)
            break;
    }
    page_end_line(page);
}

void text_write_growth(struct text_page *page)
{
    const struct view *view = &page->totals->view;
    /* A profile of a moment has the whole heap, and one of a stretch of time what it added. */
    if (view->has_base || view->grain != BY_FUNCTION || view->profile->duration <= 0 ||
        strcmp(values_type(view->profile, view->column), "inuse_space") != 0)
        return;
    AUTO_VECTOR VECTOR(struct grown_stack) rows = {0};
    for (uint32_t id = 0; id < interner_count(&view->profile->stacks); id++)
        if (page->totals->stack_weights[id].value > 0)
            vector_push(&rows, {id, page->totals->stack_weights[id]});
    if (!rows.count)
        return;
    vector_sort(&rows, compare_growth);
    page_end_line(page);
    page_weight_heading(page, "Grew");
    page_print(page, STYLE_BOLD, " Allocated, and not freed by the end, in");
    page_end_line(page);
    for (size_t i = 0; i < MIN(rows.count, page->options->tables.rows ?: DEFAULT_STACKS); i++)
        write_stack(page, &rows.items[i]);
}
