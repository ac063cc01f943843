/* The text report's tables of innermost frames: what grew, and who called a counted function. */
#include <sys/param.h>

#include "profile/labels.h"
#include "runtimes/native_library.h"
#include "views/tables/own_place.h"
#include "views/text/layout.h"

enum {
    DEFAULT_STACKS = 8,
    MOST_FRAMES = 6,
    NARROWEST_CALLER = 16,
    /* In percent of the whole, so that the table of functions has nothing else to say. */
    LEAST_DOMINANCE = 90,
};

#define NO_FUNCTION UINT32_MAX

/* What a row shows of its stacks. */
struct chain {
    uint32_t file;
    uint32_t line;
    uint32_t count;
    uint32_t functions[MOST_FRAMES];
};

struct chain_total {
    struct chain chain;
    struct weight weight;
};

static int compare_chains(const void *left_pointer, const void *right_pointer)
{
    const struct chain_total *left = left_pointer;
    const struct chain_total *right = right_pointer;
    return COMPARE(right->weight.value, left->weight.value)
               ?: memcmp(&left->chain, &right->chain, sizeof(left->chain));
}

static bool has_own_code(const struct frames *frames, const shown_stack *stack, size_t first)
{
    while (first < stack->count && (stack->items[first].kind == FRAME_NOTE ||
                                    is_system_library(frames, &stack->items[first])))
        first++;
    return first < stack->count;
}

static struct chain chain_of(const struct frames *frames, const shown_stack *stack, size_t first)
{
    struct chain chain = {0};
    bool hides_library = has_own_code(frames, stack, first);
    for (size_t i = first; i < stack->count && chain.count < MOST_FRAMES; i++) {
        const struct shown_frame *frame = &stack->items[i];
        const char *name = frames_name(frames, frame->function);
        if (hides_library && is_cxx_or_rust_library_function(name) &&
            (chain.count || !may_hold_closure(name)))
            continue;
        if (!chain.count)
            chain = (struct chain){.file = frame->file, .line = frame->line};
        chain.functions[chain.count++] = frame->function;
        if (strcmp(name, "main") == 0)
            break;
    }
    return chain;
}

static void write_chain(struct text_page *page, const struct chain_total *row)
{
    const struct chain *chain = &row->chain;
    page_weight(page, row->weight, true);
    for (size_t i = 0; i < chain->count && (!i || page_room(page) >= NARROWEST_CALLER); i++) {
        page_print(page, STYLE_DIM, i ? " < " : " ");
        page_function(page, chain->functions[i], page_room(page));
        if (!i && chain->line)
            page_print(page, STYLE_DIM, " %s:%u",
                       basename(profile_string(page->totals->view.profile, chain->file)),
                       chain->line);
    }
    page_end_line(page);
}

/* With a `leaf`, of the stacks that end in it, and from the program's own call on. */
static void write_chains(struct text_page *page, uint32_t leaf, const char *amount,
                         const char *heading)
{
    const struct totals *totals = page->totals;
    CLEANUP(interner_deinit) struct interner chains = {0};
    AUTO_VECTOR VECTOR(struct chain_total) rows = {0};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = UINT32_MAX; totals_next_stack(totals, &id, &stack);) {
        if (!stack.count || totals->stack_weights[id].value <= 0 ||
            (leaf != NO_FUNCTION && stack.items[0].function != leaf))
            continue;
        size_t first = (leaf == NO_FUNCTION ? script_place : own_place)(&totals->frames, &stack, 0,
                                                                        stack.count);
        struct chain chain = chain_of(&totals->frames, &stack, first);
        uint32_t index = interner_add(&chains, &chain, sizeof(chain));
        vector_resize(&rows, interner_count(&chains));
        rows.items[index].chain = chain;
        weight_add(&rows.items[index].weight, totals->stack_weights[id]);
    }
    if (!rows.count)
        return;
    vector_sort(&rows, compare_chains);
    page_end_line(page);
    page_weight_heading(page, amount);
    page_print(page, STYLE_BOLD, " %s", heading);
    if (leaf != NO_FUNCTION)
        page_function(page, leaf, page_room(page));
    page_end_line(page);
    for (size_t i = 0; i < MIN(rows.count, page->options->tables.rows ?: DEFAULT_STACKS); i++)
        write_chain(page, &rows.items[i]);
}

void text_write_stacks(struct text_page *page)
{
    const struct totals *totals = page->totals;
    const struct view *view = &totals->view;
    /* A profile of a moment has the whole heap, and one of a stretch of time what it added. */
    if (view->has_base || view->grain != BY_FUNCTION || view->profile->duration <= 0)
        return;
    const char *type = values_type(view->profile, view->column);
    if (strcmp(type, "inuse_space") == 0)
        return write_chains(page, NO_FUNCTION, "Grew", "Allocated, and not freed by the end, in");
    if (values_unit(view->profile, view->column).dimension != DIMENSION_OTHER ||
        strcmp(type, "samples") == 0 || labels_have_key(view->profile, LABEL_WAIT))
        return;
    vector_for_each(function, &totals->functions)
        if ((double)function->own.value * 100 >= (double)totals->whole * LEAST_DOMINANCE)
            return write_chains(page, function->function, "Total", "Callers of ");
}

void text_summarize_stacks(const struct totals *totals, const struct text_options *options,
                           FILE *stream)
{
    text_write_stacks(&(struct text_page){.stream = stream, .options = options, .totals = totals});
}
