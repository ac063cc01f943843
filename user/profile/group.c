#include "profile/group.h"

#include "profile/copy.h"
#include "profile/frame_kind.h"
#include "profile/labels.h"

void profile_group(struct profile *result, const struct profile *source, const char *const *keys,
                   size_t key_count)
{
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, result, source);
    copy_header(&copier);
    AUTO_VECTOR u32_vector locations = {0};
    for (uint32_t id = 0; id < profile_sample_count(source); id++) {
        struct profile_sample sample = *profile_sample(source, id);
        struct profile_stack stack = profile_stack(source, sample.stack);
        locations.count = 0;
        for (size_t i = 0; i < stack.count; i++)
            vector_push(&locations, copy_location(&copier, stack.locations[i]));
        for (size_t i = key_count; i-- > 0;) {
            struct label_buffer buffer;
            const char *name = label_to_group_by(source, sample.labels, keys[i], &buffer);
            if (name)
                vector_push(&locations, profile_add_named_location(result, name));
        }
        sample.stack = profile_add_stack(result, locations.items, locations.count);
        sample.labels = copy_labels(&copier, sample.labels);
        profile_add_sample(result, sample, profile_values(source, id));
    }
}

static bool starts_with_note(const struct profile *profile, uint32_t stack_id, uint32_t name)
{
    struct profile_stack stack = profile_stack(profile, stack_id);
    for (size_t i = stack.count; i-- > 0;) {
        const struct profile_location *location = profile_location(profile, stack.locations[i]);
        if (frame_kind(profile, location, 0) != FRAME_NOTE)
            break;
        if (profile_function(profile, location->lines[0].function)->name == name)
            return true;
    }
    return false;
}

bool profile_is_grouped_by_process(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        const struct profile_label *process =
            profile_find_label(profile, sample->labels, LABEL_PROCESS);
        const struct profile_label *service =
            profile_find_label(profile, sample->labels, LABEL_SERVICE);
        if (process && !starts_with_note(profile, sample->stack, process->text) &&
            !(service && starts_with_note(profile, sample->stack, service->text)))
            return false;
    }
    return true;
}
