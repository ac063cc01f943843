#include "views/totals.h"

#include "base/table.h"
#include "base/text.h"
#include "profile/labels.h"

static int compare_places(const struct total *left, const struct total *right)
{
    int order = COMPARE(left->function, right->function);
    order = order ? order : COMPARE(left->file, right->file);
    return order ? order : COMPARE(left->line, right->line);
}

static int compare_by_own(const void *first, const void *second)
{
    const struct total *left = first;
    const struct total *right = second;
    int order = weight_compare(left->own, right->own);
    order = order ? order : weight_compare(left->total, right->total);
    order = order ? order : COMPARE(right->own.value, left->own.value);
    return order ? order : compare_places(left, right);
}

static int compare_by_total(const void *first, const void *second)
{
    const struct total *left = first;
    const struct total *right = second;
    int order = weight_compare(left->total, right->total);
    return order ? order : compare_by_own(left, right);
}

void totals_sort_by_total(total_vector *rows)
{
    vector_sort(rows, compare_by_total);
}

/* Rows being added up, each remembering the last stack that it counted. */
struct tally {
    total_vector *rows;
    u32_vector counted;
};

static void tally_deinit(struct tally *tally)
{
    vector_deinit(&tally->counted);
}

static struct total *tally_add(struct tally *tally, uint32_t row, uint32_t stack,
                               struct weight weight)
{
    if (row >= tally->counted.count) {
        vector_resize(&tally->counted, row + 1);
        vector_resize(tally->rows, row + 1);
    }
    if (tally->counted.items[row] != stack + 1)
        weight_add(&tally->rows->items[row].total, weight);
    tally->counted.items[row] = stack + 1;
    return &tally->rows->items[row];
}

static void drop_unused(total_vector *rows)
{
    size_t kept = 0;
    vector_for_each(row, rows)
        if (!weight_is_zero(row->total) || !weight_is_zero(row->own))
            rows->items[kept++] = *row;
    rows->count = kept;
}

bool totals_next_stack(const struct totals *totals, uint32_t *id, shown_stack *stack)
{
    while (++*id < interner_count(&totals->view.profile->stacks)) {
        if (!weight_is_zero(totals->stack_weights[*id])) {
            frames_expand(&totals->frames, *id, stack);
            return true;
        }
    }
    return false;
}

static bool is_incomplete(const struct frames *frames, const shown_stack *stack)
{
    vector_for_each(frame, stack)
        if (frame->kind == FRAME_NOTE &&
            starts_with(frames_name(frames, frame->function), INCOMPLETE_PREFIX))
            return true;
    return false;
}

void totals_init(struct totals *totals, struct view view)
{
    *totals = (struct totals){.view = view, .stack_weights = view_weights_by_stack(&view)};
    frames_init_for_view(&totals->frames, &view);
    CLEANUP(tally_deinit) struct tally tally = {.rows = &totals->functions};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = UINT32_MAX; totals_next_stack(totals, &id, &stack);) {
        struct weight weight = totals->stack_weights[id];
        weight_add(&totals->sum, weight);
        value_add(&totals->whole, llabs(view.has_base ? weight.base : weight.value));
        if (is_incomplete(&totals->frames, &stack))
            weight_add(&totals->incomplete, weight);
        vector_for_each(frame, &stack) {
            struct total *row = tally_add(&tally, frame->function, id, weight);
            row->function = frame->function;
            if (frame == stack.items)
                weight_add(&row->own, weight);
        }
    }
    drop_unused(&totals->functions);
    vector_sort(&totals->functions, compare_by_own);
}

void totals_deinit(struct totals *totals)
{
    frames_deinit(&totals->frames);
    vector_deinit(&totals->functions);
    free(TAKE(totals->stack_weights, NULL));
}

void totals_matching(const struct totals *totals, const char *pattern, total_vector *matches)
{
    CLEANUP(pattern_deinit) struct pattern compiled;
    pattern_init(&compiled, pattern, NULL);
    vector_for_each(function, &totals->functions)
        if (frames_match(&totals->frames, function->function, &compiled))
            vector_push(matches, *function);
}

void totals_of_lines(const struct totals *totals, total_vector *lines)
{
    lines->count = 0;
    CLEANUP(tally_deinit) struct tally tally = {.rows = lines};
    CLEANUP(interner_deinit) struct interner places = {0};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = UINT32_MAX; totals_next_stack(totals, &id, &stack);) {
        vector_for_each(frame, &stack) {
            if (!frame->line)
                continue;
            uint32_t place[] = {frame->function, frame->file, frame->line};
            struct total *row = tally_add(&tally, interner_add(&places, place, sizeof(place)), id,
                                          totals->stack_weights[id]);
            row->function = frame->function;
            row->file = frame->file;
            row->line = frame->line;
            if (frame == stack.items)
                weight_add(&row->own, totals->stack_weights[id]);
        }
    }
    vector_sort(lines, compare_by_own);
}

void totals_of_neighbors(const struct totals *totals, uint32_t function, total_vector *callers,
                         total_vector *callees)
{
    callers->count = callees->count = 0;
    CLEANUP(tally_deinit) struct tally above = {.rows = callers};
    CLEANUP(tally_deinit) struct tally below = {.rows = callees};
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = UINT32_MAX; totals_next_stack(totals, &id, &stack);) {
        for (size_t i = 1; i < stack.count; i++) {
            uint32_t caller = stack.items[i].function;
            uint32_t callee = stack.items[i - 1].function;
            if (callee == function)
                tally_add(&above, caller, id, totals->stack_weights[id])->function = caller;
            if (caller == function)
                tally_add(&below, callee, id, totals->stack_weights[id])->function = callee;
        }
    }
    drop_unused(callers);
    drop_unused(callees);
    totals_sort_by_total(callers);
    totals_sort_by_total(callees);
}

static int compare_label_totals(const void *first, const void *second)
{
    const struct label_total *left = first;
    const struct label_total *right = second;
    int order = weight_compare(left->weight, right->weight);
    return order ? order : COMPARE(left->labels, right->labels);
}

void totals_of_groups(const struct view *view, const char *const *keys, size_t key_count,
                      label_total_vector *rows)
{
    const struct profile *profile = view->profile;
    AUTO_VECTOR label_total_vector sets = {0};
    vector_resize(&sets, interner_count(&profile->label_sets));
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        uint32_t labels = profile_sample(profile, id)->labels;
        sets.items[labels].labels = labels;
        weight_add(&sets.items[labels].weight, view_weight(view, id));
    }
    vector_sort(&sets, compare_label_totals);

    rows->count = 0;
    CLEANUP(interner_deinit) struct interner combinations = {0};
    CLEANUP(table_deinit) struct table processes = {0};
    AUTO_VECTOR byte_vector values = {0};
    vector_for_each(set, &sets) {
        if (weight_is_zero(set->weight))
            continue;
        values.count = 0;
        for (size_t i = 0; i < key_count; i++) {
            struct label_buffer buffer;
            const char *value = label_to_group_by(profile, set->labels, keys[i], &buffer) ?: "";
            vector_append(&values, value, strlen(value) + 1);
        }
        uint32_t id = interner_add(&combinations, values.items, values.count);
        if (id == rows->count)
            vector_push(rows,
                        (struct label_total){set->labels, .has_labels = values.count > key_count});
        weight_add(&rows->items[id].weight, set->weight);
        uint32_t pid = label_number(profile, set->labels, LABEL_PID);
        if (pid && !table_insert(&processes, (uint64_t)id << 32 | pid)->value++)
            rows->items[id].process_count++;
    }
    vector_sort(rows, compare_label_totals);
}

void totals_of_labels(const struct view *view, const char *key, const char *second_key,
                      label_total_vector *rows)
{
    totals_of_groups(view, (const char *[]){key, second_key}, second_key ? 2 : 1, rows);
    for (size_t i = rows->count; i-- > 0;)
        if (!rows->items[i].has_labels)
            vector_remove(rows, i, 1);
}
