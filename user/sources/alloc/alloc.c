/* `--mode alloc`, which chooses for each kind of program the cheapest way that works. */
#include "sources/alloc/alloc.h"

#include "capture/probes/probe_targets.h"
#include "observe/observed_process.h"
#include "sources/go/heap.h"
#include "sources/go/refills.h"
#include "sources/go/survey.h"
#include "sources/malloc/malloc.h"

const struct sample_type memory_sample_types[] = {
    [ALLOC_OBJECTS] = {"alloc_objects", "count"},
    [ALLOC_SPACE] = {"alloc_space", "bytes"},
    [INUSE_OBJECTS] = {"inuse_objects", "count"},
    [INUSE_SPACE] = {"inuse_space", "bytes"},
    {0},
};

struct alloc_state {
    struct live_memory blocks;
    bool has_told_of_probe;
};

static bool counts(const struct source_run *run, const struct sample_record *record)
{
    if (record->trigger == TRIGGER_refills)
        return (int64_t)record->header.time < run->time->stopped_at;
    return malloc_counts(run, record);
}

static void weigh(const struct source_run *run, const struct raw_sample *sample,
                  struct recorded_sample recorded)
{
    struct alloc_state *state = run->state;
    if (sample->record->trigger != TRIGGER_refills) {
        malloc_weigh(run, sample, recorded);
        return;
    }
    /* That trigger has said so before the start. */
    if (!TAKE(state->has_told_of_probe, true) &&
        run->options->source->triggers[0] != &forced_refills_trigger)
        refills_announce();
    refills_weigh(run, sample, recorded);
}

#define PROBING_SOURCE(default_type)                                  \
    MEMORY_SOURCE("alloc", default_type),                             \
        .is_thinned = true, .state_size = sizeof(struct alloc_state), \
        .advice_if_empty = "The targets allocated nothing.", .weigh = weigh, .counts = counts
#define FOLLOWS_BLOCKS                                                                      \
    .needs_whole_window = true, .take_record = malloc_take_record, .settle = malloc_settle, \
    .deinit = malloc_deinit

static const struct source unsampled_go_source = {
    PROBING_SOURCE("alloc_space"),
    .triggers = {&forced_refills_trigger},
};

static const struct source any_go_source = {
    PROBING_SOURCE("alloc_space"),
    .triggers = {&refills_trigger},
    .observer = &go_quiet_alloc_observer,
};

static const struct source mixed_source = {
    PROBING_SOURCE("alloc_space"),
    FOLLOWS_BLOCKS,
    .triggers = {&malloc_trigger, &refills_trigger},
    .observer = &go_quiet_alloc_observer,
};

/* No target is Go so far, but one may turn up, as under a script. */
static const struct source open_source = {
    PROBING_SOURCE("inuse_space"),
    FOLLOWS_BLOCKS,
    .triggers = {&malloc_trigger, &refills_trigger},
    .observer = &go_quiet_alloc_observer,
};

/* -c asks for malloc's probes, which is how to see the C half of a Go program. */
static const struct source *choose(const struct capture_options *options,
                                   const struct go_survey *survey)
{
    size_t sampling = 0;
    vector_for_each(program, &survey->programs)
        sampling += program->samples_heap;
    if (!survey->programs.count)
        return observed_processes_are_named(&options->targets) ? options->source : &open_source;
    if (!probe_targets_are_named(&options->targets)) {
        log_info("the whole machine gets no probes, so this shows only the Go programs that keep a "
                 "heap profile; for others, give -p, a command, or a filter such as --comm");
        return &go_alloc_source;
    }
    if (survey->other_count || options->period)
        return &mixed_source;
    return sampling == survey->programs.count ? &go_alloc_source
           : sampling                         ? &any_go_source
                                              : &unsampled_go_source;
}

static int prepare(struct capture_options *options, __attribute__((unused)) struct error *error)
{
    struct go_survey survey = go_survey(&options->targets);
    options->source = choose(options, &survey);
    vector_deinit(&survey.programs);
    return 0;
}

const struct source alloc_source = {
    PROBING_SOURCE("inuse_space"),
    FOLLOWS_BLOCKS,
    .triggers = {&malloc_trigger},
    .prepare = prepare,
};
