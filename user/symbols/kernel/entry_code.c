#include "symbols/kernel/entry_code.h"

#include "base/text.h"

struct survey {
    struct entry_code *entry;
    const struct recording *recording;
    kernel_name_finder *find_name;
    void *context;
};

void entry_code_deinit(struct entry_code *entry)
{
    table_deinit(&entry->interrupted);
    table_deinit(&entry->cut_stacks);
}

static bool is_entry(const struct survey *survey, uint32_t frame)
{
    uint64_t address = recording_frame(survey->recording, frame)->id;
    return survey->entry->start <= address && address < survey->entry->end;
}

static const char *name_near(const struct survey *survey, uint32_t frame, uint64_t distance)
{
    uint64_t address = recording_frame(survey->recording, frame)->id;
    return survey->find_name(survey->context, address + distance) ?: "";
}

/*
 * A caller is recorded by the byte before its return address. If it was interrupted at its first
 * instruction, that byte is another function's.
 */
static void note_interrupted(const struct survey *survey, uint32_t frame)
{
    if (table_find(&survey->entry->interrupted, frame))
        return;
    AUTO_FREE char *before = must_strdup(name_near(survey, frame, 0));
    table_insert(&survey->entry->interrupted, frame)->value =
        strcmp(before, name_near(survey, frame, 1)) != 0;
}

static void survey_stack(const struct survey *survey, struct profile_stack stack)
{
    if (stack.count < 2 ||
        recording_frame(survey->recording, stack.locations[0])->kind != RECORDED_KERNEL)
        return;
    survey->entry->begins_stacks |= is_entry(survey, stack.locations[stack.count - 1]);
    for (size_t i = 1; i < stack.count; i++)
        if (is_entry(survey, stack.locations[i - 1]) && !is_entry(survey, stack.locations[i]))
            note_interrupted(survey, stack.locations[i]);
}

/* The kernel's unwinder stops without a word where it has no rule, as in a retpoline. */
static bool is_cut(const struct survey *survey, const struct recorded_sample *sample)
{
    struct profile_stack stack = recording_stack(survey->recording, sample->kernel_stack);
    struct profile_stack user = recording_stack(survey->recording, sample->user_stack);
    /* An interrupt that ended a wait has a note under it, in place of what it interrupted. */
    if (!stack.count || !user.count ||
        recording_frame(survey->recording, user.locations[0])->kind == RECORDED_NOTE)
        return false;
    uint32_t outermost = stack.locations[stack.count - 1];
    /* A new thread has never come in: it waits for its first turn, or is on its way out. */
    return !is_entry(survey, outermost) &&
           !starts_with_any(name_near(survey, outermost, 0),
                            PREFIXES("__switch_to_asm", "ret_from_fork"));
}

void entry_code_survey(struct entry_code *entry, const struct recording *recording,
                       kernel_name_finder *find_name, void *context)
{
    const struct survey survey = {entry, recording, find_name, context};
    entry_code_deinit(entry);
    for (uint32_t id = 0; id < interner_count(&recording->stacks); id++)
        survey_stack(&survey, recording_stack(recording, id));
    for (uint32_t id = 0; entry->begins_stacks && id < interner_count(&recording->samples); id++) {
        const struct recorded_sample *sample = interner_data(&recording->samples, id);
        if (is_cut(&survey, sample))
            table_insert(&entry->cut_stacks, sample->kernel_stack);
    }
}

uint64_t entry_code_address_of(const struct entry_code *entry, const struct recording *recording,
                               uint32_t frame)
{
    const struct table_entry *stopped = table_find(&entry->interrupted, frame);
    return recording_frame(recording, frame)->id + (stopped ? stopped->value : 0);
}
