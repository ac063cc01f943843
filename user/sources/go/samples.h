/* Puts what has been read of a Go process in its observer's recording. */
#pragma once

#include "sources/go/targets.h"

struct go_sample {
    const struct go_stack *stack;
    const struct source_label *labels; /* those that are empty or 0 are left out */
    size_t label_count;
    struct span program_labels;
    uint64_t weight; /* how many samples it counts as in the summary */
};

void go_target_add_sample(struct go_target *target, struct go_sample sample, const int64_t *values);

/* Stacks that are kept until a report. All zeroes is an empty set. */
struct go_stack_set {
    struct interner stacks;
};

uint32_t go_stack_set_add(struct go_stack_set *set, struct go_stack *stack);
void go_stack_set_get(const struct go_stack_set *set, uint32_t id, struct go_stack *stack);

/* The pprof labels of goroutines, each set read once. */
struct go_label_sets {
    struct interner sets;
    struct table by_address; /* an address is good for one look, as the set may then be freed */
};

void go_label_sets_deinit(struct go_label_sets *sets);
uint32_t go_label_sets_add(struct go_label_sets *sets, struct go_program *process,
                           const struct goroutine *goroutine);

static inline struct span go_label_sets_get(const struct go_label_sets *sets, uint32_t id)
{
    return (struct span){interner_data(&sets->sets, id), interner_size(&sets->sets, id)};
}
