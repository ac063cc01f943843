#include "capture/stacks/known_stacks.h"

#include "base/hash.h"

static void clear(struct table *stacks)
{
    table_for_each(entry, stacks)
        free(entry->pointer);
    table_deinit(stacks);
}

void known_stacks_deinit(struct known_stacks *stacks)
{
    clear(&stacks->current);
    clear(&stacks->previous);
}

struct known_stack *known_stacks_add(struct known_stacks *stacks, uint64_t id,
                                     const uint64_t *frames, size_t count)
{
    struct known_stack *stack = table_get_pointer(&stacks->current, id);
    if (stack || !count)
        return stack ? stack : table_get_pointer(&stacks->previous, id);
    size_t size = sizeof(*stack) + count * sizeof(*frames);
    stack = must_calloc(1, size);
    stack->count = count;
    memcpy(stack->frames, frames, count * sizeof(*frames));
    table_insert(&stacks->current, id)->pointer = stack;
    stacks->bytes += size;
    return stack;
}

void known_stacks_limit(struct known_stacks *stacks, struct sampler *sampler)
{
    if (stacks->bytes < sampler->sizes.stack_bytes)
        return;
    clear(&stacks->previous);
    stacks->previous = TAKE(stacks->current, (struct table){0});
    stacks->bytes = 0;
    PUBLISH(*sampler->stack_epoch, hash_combine(*sampler->stack_epoch, 1));
}
