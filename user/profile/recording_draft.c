#include "profile/recording_draft.h"

static void copy_all(struct interner *to, const struct interner *from)
{
    for (uint32_t id = 0; id < interner_count(from); id++)
        interner_add(to, interner_data(from, id), interner_size(from, id));
}

/* All that frames and samples refer to, with the same IDs. */
static void copy_tables(struct recording *draft, const struct recording *recording)
{
    copy_all(&draft->strings, &recording->strings);
    copy_all(&draft->calls, &recording->calls);
    copy_all(&draft->label_sets, &recording->label_sets);
    vector_append(&draft->variables, recording->variables.items, recording->variables.count);
    vector_append(&draft->kernel_symbols, recording->kernel_symbols.items,
                  recording->kernel_symbols.count);
    vector_for_each(process, &recording->processes) {
        root_retain(process->root);
        vector_push(&draft->processes, *process);
    }
    vector_for_each(mapping, &recording->mappings) {
        target_file_retain(mapping->file);
        vector_push(&draft->mappings, *mapping);
    }
}

static uint32_t copy_stack(struct recording *draft, const struct recording *recording, uint32_t id,
                           u32_vector *frames)
{
    struct profile_stack stack = recording_stack(recording, id);
    frames->count = 0;
    for (size_t i = 0; i < stack.count; i++)
        vector_push(frames,
                    recording_add_frame(draft, *recording_frame(recording, stack.locations[i])));
    return interner_add(&draft->stacks, frames->items, frames->count * sizeof(*frames->items));
}

struct recording *recording_draft(const struct recording *recording, struct drafted_values *drafted)
{
    size_t width = recording->value_count;
    struct recording *draft = recording_create(width);
    draft->is_draft = true;
    draft->start = recording->start;
    copy_tables(draft, recording);
    vector_resize(&drafted->values, recording->values.count);
    AUTO_VECTOR u32_vector frames = {0};
    AUTO_FREE int64_t *gains = must_calloc(width, sizeof(*gains));
    for (uint32_t id = 0; id < interner_count(&recording->samples); id++) {
        const int64_t *values = recording_values(recording, id);
        int64_t *earlier = drafted->values.items + id * width;
        if (memcmp(values, earlier, width * sizeof(*values)) == 0)
            continue;
        for (size_t column = 0; column < width; column++)
            gains[column] = values[column] - TAKE(earlier[column], values[column]);
        struct recorded_sample sample =
            *(const struct recorded_sample *)interner_data(&recording->samples, id);
        sample.kernel_stack = copy_stack(draft, recording, sample.kernel_stack, &frames);
        sample.user_stack = copy_stack(draft, recording, sample.user_stack, &frames);
        recording_add_sample(draft, sample, gains);
    }
    return draft;
}
