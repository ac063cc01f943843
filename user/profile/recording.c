#include "profile/recording.h"

#include "base/clock.h"

struct recording *recording_create(size_t value_count)
{
    struct recording *recording = must_calloc(1, sizeof(*recording));
    recording->value_count = value_count;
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
        target_file_release(mapping->file);
    vector_deinit(&recording->processes);
    vector_deinit(&recording->mappings);
    vector_deinit(&recording->kernel_symbols);
    vector_deinit(&recording->values);
    vector_deinit(&recording->comments);
    interner_deinit(&recording->strings);
    interner_deinit(&recording->frames);
    interner_deinit(&recording->stacks);
    interner_deinit(&recording->calls);
    vector_deinit(&recording->variables);
    interner_deinit(&recording->label_sets);
    interner_deinit(&recording->samples);
    free(recording);
}

uint32_t recording_add_frame(struct recording *recording, struct recorded_frame frame)
{
    return interner_add(&recording->frames, &frame, sizeof(frame));
}

uint32_t recording_add_sample(struct recording *recording, struct recorded_sample sample,
                              const int64_t *values)
{
    uint32_t id = interner_add(&recording->samples, &sample, sizeof(sample));
    vector_resize(&recording->values, interner_count(&recording->samples) * recording->value_count);
    for (size_t column = 0; column < recording->value_count; column++)
        recording_values(recording, id)[column] += values[column];
    return id;
}
