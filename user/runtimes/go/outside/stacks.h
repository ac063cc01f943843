/* Walks a goroutine's stack, by Go's table of frame sizes. */
#pragma once

#include "runtimes/go/outside/goroutines.h"
#include "unwind/stack_end.h"

/* Addresses to look up as they are, leaf first. */
struct go_stack {
    u64_vector addresses;
    enum stack_end end;
};

/* `bytes` start at its `sp`. It `is_interrupted` if its `pc` is no return address. */
void go_stack_walk(struct go_program *process, const struct goroutine *goroutine, struct span bytes,
                   bool is_interrupted, struct go_stack *stack);

/* What a waiting goroutine waits for, as the `wait` label has it. */
const char *go_stack_wait_kind(struct go_program *process, const struct goroutine *goroutine,
                               const struct go_stack *stack);
