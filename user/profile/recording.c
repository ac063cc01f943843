#include "profile/recording.h"

#include "base/clock.h"

struct recording *recording_create(void)
{
    struct recording *recording = must_calloc(1, sizeof(*recording));
    recording->unix_offset = clock_unix_offset();
    interner_add_text(&recording->strings, "");
    return recording;
}

void recording_destroy(struct recording *recording)
{
    if (!recording)
        return;
    vector_for_each(process, &recording->processes)
        root_release(process->root);
    vector_for_each(mapping, &recording->mappings)
        binary_release(mapping->binary);
    vector_deinit(&recording->processes);
    vector_deinit(&recording->mappings);
    vector_deinit(&recording->kernel_symbols);
    vector_deinit(&recording->values);
    interner_deinit(&recording->strings);
    interner_deinit(&recording->frames);
    interner_deinit(&recording->stacks);
    interner_deinit(&recording->label_sets);
    interner_deinit(&recording->samples);
    free(recording);
}

uint32_t recording_add_frame(struct recording *recording, uint32_t mapping, uint64_t address)
{
    struct recorded_frame frame = {address, mapping};
    return interner_add(&recording->frames, &frame, sizeof(frame));
}

uint32_t recording_add_sample(struct recording *recording, struct recorded_sample sample,
                              struct recorded_values values)
{
    uint32_t id = interner_add(&recording->samples, &sample, sizeof(sample));
    if (id == recording->values.count)
        vector_push(&recording->values, {0});
    recording->values.items[id].count += values.count;
    recording->values.items[id].nanoseconds += values.nanoseconds;
    return id;
}
