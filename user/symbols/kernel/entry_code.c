#include "symbols/kernel/entry_code.h"

static bool is_entry(const struct entry_code *entry, const struct recording *recording, uint32_t id)
{
    const struct recorded_frame *frame = recording_frame(recording, id);
    return frame->kind == RECORDED_KERNEL && entry->start <= frame->id && frame->id < entry->end;
}

void entry_code_survey(struct entry_code *entry, const struct recording *recording,
                       struct table *interrupted)
{
    for (uint32_t id = 0; id < interner_count(&recording->stacks); id++) {
        struct profile_stack stack = recording_stack(recording, id);
        if (stack.count < 2 ||
            recording_frame(recording, stack.locations[0])->kind != RECORDED_KERNEL)
            continue;
        entry->begins_stacks |= is_entry(entry, recording, stack.locations[stack.count - 1]);
        for (size_t i = 1; i < stack.count; i++)
            if (is_entry(entry, recording, stack.locations[i - 1]) &&
                !is_entry(entry, recording, stack.locations[i]))
                table_insert(interrupted, stack.locations[i]);
    }
}

bool entry_code_is_missed(const struct entry_code *entry, const struct recording *recording,
                          struct profile_stack stack)
{
    return entry->begins_stacks && stack.count &&
           !is_entry(entry, recording, stack.locations[stack.count - 1]);
}
