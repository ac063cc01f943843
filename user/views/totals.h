/*
 * What each function, line and label value adds up to. "Own" is the weight of the stacks that end
 * there; "total" is that of the stacks that pass through, each counted once however it recurses.
 *
 *     CLEANUP(totals_deinit) struct totals totals;
 *     totals_init(&totals, view_of(profile));
 *     vector_for_each(row, &totals.functions)
 *         ... frames_name(&totals.frames, row->function), row->own.value, totals.whole ...
 */
#pragma once

#include "views/frames.h"
#include "views/view.h"

struct total {
    uint32_t function;
    uint32_t file; /* these two are 0 in a total of a whole function */
    uint32_t line;
    struct weight own;
    struct weight total;
};

typedef VECTOR(struct total) total_vector;

struct totals {
    struct view view;
    struct frames frames;
    struct weight *stack_weights;
    struct weight sum;
    struct weight incomplete;
    int64_t whole;          /* what shares are of: the base if there is one, and never negative */
    total_vector functions; /* by own weight, heaviest first */
};

void totals_init(struct totals *totals, struct view view);
void totals_deinit(struct totals *totals);

/* Steps `*id` to the next stack that has weight, and expands it. Start with UINT32_MAX. */
bool totals_next_stack(const struct totals *totals, uint32_t *id, shown_stack *stack);

/* Appends those of `functions` that a valid pattern matches. */
void totals_matching(const struct totals *totals, const char *pattern, total_vector *matches);

/* Every line with a number, by own weight. */
void totals_of_lines(const struct totals *totals, total_vector *lines);

/* Who calls a function, and whom it calls, with only `total` set and sorted by it. */
void totals_of_neighbors(const struct totals *totals, uint32_t function, total_vector *callers,
                         total_vector *callees);

void totals_sort_by_total(total_vector *rows);

struct label_total {
    uint32_t labels; /* the heaviest label set with these values */
    struct weight weight;
    uint32_t process_count; /* of different PIDs */
    bool has_labels;        /* any of the keys */
};

typedef VECTOR(struct label_total) label_total_vector;

/* A row for each combination of the keys' values (see label_to_group_by), heaviest first. */
void totals_of_groups(const struct view *view, const char *const *keys, size_t key_count,
                      label_total_vector *rows);

/* The same for one key or two, without the samples that have neither label. */
void totals_of_labels(const struct view *view, const char *key, const char *second_key,
                      label_total_vector *rows);
