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

/* With no frames, only looks the ID up, and may give NULL. */
static struct known_stack *find_or_add(struct known_stacks *stacks, uint64_t id,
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

static bool fill_in(struct known_stacks *stacks, uint64_t id, struct frame_list *frames)
{
    struct known_stack *known =
        id ? find_or_add(stacks, id, frames->addresses, frames->count) : NULL;
    if (known)
        *frames = (struct frame_list){known->frames, known->count, known};
    return known || !id;
}

bool known_stacks_fill_in(struct known_stacks *stacks, struct raw_sample *sample)
{
    bool has_kernel = fill_in(stacks, sample->record->kernel_stack, &sample->kernel);
    return fill_in(stacks, sample->record->user_stack, &sample->user) && has_kernel;
}

void known_stacks_limit(struct known_stacks *stacks, struct kernel_maps *maps)
{
    if (stacks->bytes < maps->sizes.stack_bytes)
        return;
    clear(&stacks->previous);
    stacks->previous = TAKE(stacks->current, (struct table){0});
    stacks->bytes = 0;
    PUBLISH(*maps->stack_epoch, hash_combine(*maps->stack_epoch, 1));
}
