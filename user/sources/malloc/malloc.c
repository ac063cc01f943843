#include "sources/malloc/malloc.h"

#include "bpf/sources/malloc/records.h"
#include "sources/alloc/alloc.h"

static void configure(struct programs *programs, const struct capture_options *options,
                      const struct sizes *sizes, struct trigger_settings *settings)
{
    settings->malloc = (struct malloc_settings){options->rate, options->period};
    programs_set_entries(programs, "malloc_choices", sizes->cpus);
    programs_set_entries(programs, "malloc_live", MALLOC_MOST_LIVE);
}

/* A recording ends here, and the next is not concerned with its blocks. */
static void flush(struct sample_intake *intake)
{
    programs_empty_map(intake->programs, "malloc_live");
    programs_update(intake->programs, "malloc_live_count", &(uint32_t){0}, &(int64_t){0});
}

const struct trigger malloc_trigger = {
    .name = "malloc",
    .id = TRIGGER_malloc,
    .configure = configure,
    .flush = flush,
    .plan_probes = malloc_plan_probes,
};

/* Only here do samples come in order with the releases, so this is where a block's life begins. */
bool malloc_counts(const struct source_run *run, const struct sample_record *record)
{
    if ((int64_t)record->header.time >= run->time->stopped_at)
        return false;
    if (record->details.malloc.is_followed)
        live_memory_add(run->state, &record->details.malloc, record->header.time);
    return true;
}

/* Every stack ends in the allocator, which would hide its callers from each table's first column.
 */
static uint32_t without_leaf(struct recording *recording, uint32_t stack_id)
{
    const uint32_t *frames = interner_data(&recording->stacks, stack_id);
    size_t size = interner_size(&recording->stacks, stack_id);
    return size > sizeof(*frames)
               ? interner_add(&recording->stacks, frames + 1, size - sizeof(*frames))
               : stack_id;
}

void malloc_weigh(const struct source_run *run, const struct raw_sample *sample,
                  struct recorded_sample recorded)
{
    const struct malloc_details *details = &sample->record->details.malloc;
    struct recording *recording = run->writer->recording;
    const int64_t values[MEMORY_COLUMN_COUNT] = {[ALLOC_OBJECTS] = details->count,
                                                 [ALLOC_SPACE] =
                                                     (int64_t)(details->count * details->size)};
    recorded.user_stack = without_leaf(recording, recorded.user_stack);
    recorded.hidden_prefix = interner_add_text(&recording->strings, "operator new");
    recorded.labels = recording_writer_add_labels(run->writer, sample, NULL, 0);
    live_memory_set_sample(run->state, details, sample->record->header.time,
                           recording_add_sample(recording, recorded, values));
}

void malloc_take_record(const struct source_run *run, struct span record)
{
    const struct release_record *release = (const struct release_record *)record.data;
    if ((int64_t)release->header.time < run->time->stopped_at)
        live_memory_release(run->state, release->block, release->size);
}

void malloc_settle(const struct source_run *run)
{
    live_memory_settle(run->state, run->writer->recording);
}

void malloc_deinit(void *state)
{
    live_memory_deinit(state);
}
