/* `--mode heap`, and `--mode alloc` for Go: both read the heap profile that the runtime keeps. */
#include "sources/go/heap.h"

#include <errno.h>
#include <math.h>

#include "profile/values.h"
#include "runtimes/go/outside/buckets.h"
#include "sources/alloc/alloc.h"
#include "sources/go/samples.h"

static int look(struct go_target *target, struct error *error)
{
    return go_heap_profile_read(target->state, &target->process, error);
}

static int explain_no_sampling(const struct go_target *target, struct error *error)
{
    return error_set(error, -ENODATA,
                     "process %d (%s) keeps no heap profile: %s. '--mode alloc' shows who "
                     "allocates, through a probe",
                     target->who.pid, target->who.name,
                     target->process.internals->can_read_heap_profile
                         ? "it has set runtime.MemProfileRate to 0"
                         : "Go's linker turned heap sampling off, as nothing in the program reads "
                           "the profile");
}

static int begin(struct go_target *target, struct error *error)
{
    struct go_heap_profile *profile = target->state;
    int result = look(target, error);
    if (result < 0)
        return result;
    /* Go 1.19 sets the rate a moment after it starts. */
    if (!profile->rate &&
        (target->was_running || !target->process.internals->can_read_heap_profile))
        return explain_no_sampling(target, error);
    const struct capture_options *options = target->run->options;
    vector_for_each(bucket, &profile->buckets)
        if (target->was_running && !source_is_instant(options->source, options))
            bucket->reported = bucket->counts;
    return 0;
}

/* An object's chance of being sampled grows with its size. This is Go's own arithmetic. */
static void add_scaled(int64_t *objects_and_bytes, int64_t sign, uint64_t count, uint64_t size,
                       int64_t rate)
{
    double scale = rate <= 1 || !size ? 1 : 1 / (1 - exp(-(double)size / (double)rate));
    value_add(&objects_and_bytes[0], sign * value_of_real((double)(int64_t)count * scale));
    value_add(&objects_and_bytes[1], sign * value_of_real((double)(int64_t)(count * size) * scale));
}

static void report(struct go_target *target, bool is_up_to_date)
{
    struct go_heap_profile *profile = target->state;
    AUTO_VECTOR struct go_stack stack = {0};
    vector_for_each(bucket, &profile->buckets) {
        int64_t values[MEMORY_COLUMN_COUNT] = {0};
        for (int sign = -1; sign <= 1; sign += 2) {
            struct go_counts counts = sign < 0 ? bucket->reported : bucket->counts;
            add_scaled(&values[ALLOC_OBJECTS], sign,
                       is_up_to_date ? counts.allocations : counts.settled_allocations,
                       bucket->size, profile->rate);
            add_scaled(&values[INUSE_OBJECTS], sign,
                       counts.settled_allocations - counts.settled_frees, bucket->size,
                       profile->rate);
        }
        bucket->reported = bucket->counts;
        if (!values[ALLOC_OBJECTS] && !values[INUSE_OBJECTS])
            continue;
        const struct source_label size = {"bytes", .number = (int64_t)bucket->size};
        go_heap_profile_stack(profile, &target->process, bucket, &stack);
        go_target_add_sample(target, (struct go_sample){&stack, &size, 1, .weight = 1}, values);
    }
}

static void report_heap(struct go_target *target)
{
    report(target, false);
}

static void report_allocations(struct go_target *target)
{
    report(target, true);
}

static void deinit(void *state)
{
    go_heap_profile_deinit(state);
}

#define HEAP_MODE                                                                           \
    .state_size = sizeof(struct go_heap_profile), .rest = 50, .begin = begin, .look = look, \
    .deinit = deinit

static int start_heap(struct observer_run *run, struct error *error)
{
    static const struct go_mode mode = {HEAP_MODE, .report = report_heap,
                                        .instead = "'--mode alloc' shows what it allocates"};
    return go_targets_start(run, &mode, error);
}

static int start_alloc(struct observer_run *run, struct error *error)
{
    static const struct go_mode mode = {HEAP_MODE, .report = report_allocations,
                                        .instead = "'--mode cpu' shows time spent allocating"};
    return go_targets_start(run, &mode, error);
}

static int start_alloc_quietly(struct observer_run *run, struct error *error)
{
    static const struct go_mode mode = {HEAP_MODE, .report = report_allocations};
    return go_targets_start(run, &mode, error);
}

const struct observer go_quiet_alloc_observer =
    GO_OBSERVER(start_alloc_quietly, .patience = GO_PATIENCE);

static const struct observer heap_observer = GO_OBSERVER(start_heap, .patience = GO_PATIENCE);

const struct source heap_source = {
    MEMORY_SOURCE("heap", "inuse_space"),
    .observer = &heap_observer,
    .is_snapshot = true,
    .advice_if_empty = "Go's heap profile moves on only with a collection, and none told anything "
                       "new; '--mode alloc' does not wait for one.",
};

const struct source go_past_alloc_source = {
    MEMORY_SOURCE("alloc", "alloc_space"),
    .observer = &heap_observer,
    .is_snapshot = true,
};

const struct source go_alloc_source = {
    MEMORY_SOURCE("alloc", "alloc_space"),
    .observer = &(const struct observer)GO_OBSERVER(start_alloc, .patience = GO_PATIENCE),
    .advice_if_empty = "Go samples once in 512 KiB, and the targets allocated too little for that.",
};
