#include "runtimes/go/outside/collector.h"

#include <errno.h>

/* Offsets from the variables that were found. They are the same in every release since Go 1.19. */
enum {
    PACER_MEMORY_LIMIT = 8,
    IN_USE_TO_PERCENT_GOAL = -32,
    IN_USE_TO_LAST_GOAL = -8,
    IN_USE_TO_MARKED = 48,
    TIMES_TO_PROCESSORS = -8,
    CYCLES_TO_LAST_END = 16,
    LARGEST_PACER = 512,
    MOST_PROCESSORS = 1 << 16,
};

static void take_times(struct go_program *program, struct span times, struct span counts,
                       struct go_collector *collector)
{
    uint32_t processors = span_number(times, 0, 4);
    collector->processors = processors <= MOST_PROCESSORS ? processors : 0;
    int64_t read[ARRAY_COUNT(collector->times)];
    for (size_t i = 0; i < ARRAY_COUNT(read); i++) {
        read[i] = (int64_t)span_word(times, 8 * i - TIMES_TO_PROCESSORS);
        if (read[i] <= (i ? read[i - 1] - 1 : 0) || read[i] > INT64_MAX / 4)
            return;
    }
    if ((uint64_t)read[3] == span_word(counts, CYCLES_TO_LAST_END))
        for (size_t i = 0; i < ARRAY_COUNT(read); i++)
            collector->times[i] = read[i] + program->clock_offset;
}

/* Under a memory limit the next goal is not stored, so the last one stands in for it. */
static void take_heap(struct span pacer, uint64_t in_use, struct go_collector *collector)
{
    uint64_t goal = span_word(pacer, in_use + IN_USE_TO_PERCENT_GOAL);
    uint64_t last_goal = span_word(pacer, in_use + IN_USE_TO_LAST_GOAL);
    if (span_word(pacer, PACER_MEMORY_LIMIT) != INT64_MAX && last_goal)
        goal = last_goal;
    collector->heap_in_use = span_word(pacer, in_use);
    collector->live_heap = span_word(pacer, in_use + IN_USE_TO_MARKED);
    /* With the collector off, the goal is as good as endless. */
    collector->heap_goal = goal >> 48 ? 0 : goal;
}

int go_collector_read(struct go_program *program, struct go_collector *collector,
                      struct error *error)
{
    const struct go_variables *variables = &program->internals->variables;
    uint64_t in_use = variables->heap_in_use - variables->pacer;
    if (!variables->pause_lengths || !variables->cycle_times || !variables->pacer ||
        in_use > LARGEST_PACER)
        return go_program_refuse(program, "collector", error);
    uint64_t counts = program->bias + variables->pause_lengths + sizeof(struct go_pauses);
    CLEANUP(remote_batch_deinit) struct remote_batch batch = {0};
    remote_batch_add(&batch, counts, CYCLES_TO_LAST_END + 8);
    remote_batch_add(&batch, program->bias + variables->cycle_times + TIMES_TO_PROCESSORS,
                     sizeof(collector->times) - TIMES_TO_PROCESSORS);
    remote_batch_add(&batch, program->bias + variables->pacer, in_use + IN_USE_TO_MARKED + 8);
    bool is_read = remote_batch_read(&batch, &program->memory);
    if (!remote_memory_is_alive(&program->memory))
        return -ESRCH;
    *collector = (struct go_collector){.cycles = span_number(remote_batch_piece(&batch, 0), 0, 4)};
    take_times(program, remote_batch_piece(&batch, 1), remote_batch_piece(&batch, 0), collector);
    take_heap(remote_batch_piece(&batch, 2), in_use, collector);
    if (!is_read || (collector->heap_in_use | collector->live_heap) >> 48)
        return go_program_refuse(program, "collector", error);
    return 0;
}

bool go_collector_read_pauses(struct go_program *program, struct go_pauses *pauses)
{
    return remote_read(&program->memory,
                       program->bias + program->internals->variables.pause_lengths, pauses,
                       sizeof(*pauses));
}
