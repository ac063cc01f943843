/*
 * A process's goroutines, read while it runs. A copy of a stack counts only if its goroutine was
 * the same before and after.
 */
#pragma once

#include "runtimes/go/outside/program.h"

enum go_state {
    GO_DEAD, /* or not yet in use */
    GO_RUNNABLE,
    GO_RUNNING,
    GO_IN_SYSTEM_CALL,
    GO_WAITING,
};

struct goroutine {
    uint64_t address;
    uint64_t id;
    uint64_t sp; /* these three are where it will go on, unless it is running */
    uint64_t pc;
    uint64_t link;
    uint64_t stack_low;
    uint64_t stack_high;
    uint64_t start;   /* the entry of its function */
    uint64_t creator; /* the return address of its go statement */
    uint64_t labels;
    uint64_t sudog;
    uint64_t thread;      /* its m */
    int64_t waited_since; /* when a collection first found it waiting, or 0 */
    enum go_state state;
    uint8_t wait_reason;
    uint8_t turns; /* counts the times that it has stopped running */
};

typedef VECTOR(struct goroutine) goroutine_vector;

/* Replaces the list. Dead ones are included, so each keeps its index from one call to the next. */
int go_goroutines_list(struct go_program *process, goroutine_vector *list, struct error *error);
bool go_goroutine_reread(struct go_program *process, struct goroutine *goroutine);

/* Whether it cannot have run between two readings. */
bool go_goroutine_is_unchanged(const struct goroutine *before, const struct goroutine *after);
/* Whether it is one of the runtime's own, which Go's profiles leave out. */
bool go_goroutine_is_system(struct go_program *process, const struct goroutine *goroutine);
const char *go_goroutine_wait_reason(const struct go_program *process,
                                     const struct goroutine *goroutine);

/* `stack` starts at its `sp`. It is empty if the goroutine is running, or never kept still. */
typedef void go_stack_visitor(void *context, uint32_t index, struct span stack);

/* Visits each of the chosen that is still alive. It brings their entries in the list up to date. */
void go_goroutines_copy_stacks(struct go_program *process, goroutine_vector *list,
                               const u32_vector *chosen, go_stack_visitor *visit, void *context);
