/*
 * `--mode block`: the time that goroutines wait, from looking at all of them again and again.
 * Each look stands for the time since the one before. A stack is read once for each wait.
 */
#include <errno.h>
#include <sys/param.h>

#include "base/hash.h"
#include "sources/go/samples.h"
#include "sources/source.h"

/* A wait that has been seen, and has not been seen to end. */
struct wait {
    struct goroutine goroutine;
    const char *kind; /* NULL if the goroutine is not waiting */
    int64_t began;
    int64_t reported_until;
    uint32_t stack;
    uint32_t labels;
};

/* What waits have in common if they make one sample. */
struct group {
    const char *kind;
    const char *reason;
    int64_t length;
    uint32_t stack;
    uint32_t labels;
};

struct totals {
    int64_t count;
    int64_t delay;
};

struct waits {
    struct go_program *process;
    const char *only_kind; /* or NULL */
    int64_t earlier_look;
    int64_t last_look;
    goroutine_vector goroutines;
    VECTOR(struct wait) current; /* by goroutine */
    struct interner groups;
    VECTOR(struct totals) totals; /* by group */
    struct go_stack_set stacks;
    struct go_label_sets labels;
    struct go_stack stack;
};

static void deinit(void *state)
{
    struct waits *waits = state;
    vector_deinit(&waits->goroutines);
    vector_deinit(&waits->current);
    interner_deinit(&waits->groups);
    vector_deinit(&waits->totals);
    interner_deinit(&waits->stacks.stacks);
    go_label_sets_deinit(&waits->labels);
    vector_deinit(&waits->stack.addresses);
}

static void count_wait(struct waits *waits, struct wait *wait, int64_t until)
{
    if (!wait->kind || until <= wait->reported_until ||
        (waits->only_kind && strcmp(wait->kind, waits->only_kind) != 0))
        return;
    struct group group = {
        .kind = wait->kind,
        .reason = go_goroutine_wait_reason(waits->process, &wait->goroutine),
        .length = 1LL << (63 - __builtin_clzll(until - wait->began)),
        .stack = wait->stack,
        .labels = wait->labels,
    };
    uint32_t id = interner_add(&waits->groups, &group, sizeof(group));
    vector_resize(&waits->totals, interner_count(&waits->groups));
    waits->totals.items[id].count += wait->reported_until == wait->began;
    waits->totals.items[id].delay += until - TAKE(wait->reported_until, until);
}

/* So that a stack starts where Go's block profile has it start. */
static void drop_parking(struct go_program *process, u64_vector *addresses)
{
    size_t count = 0;
    while (count + 1 < addresses->count &&
           go_program_site(process, addresses->items[count])->site.flags & GO_SITE_PARKS)
        count++;
    vector_remove(addresses, 0, count);
}

static void begin_wait(void *context, uint32_t index, struct span bytes)
{
    struct waits *waits = context;
    const struct goroutine *goroutine = &waits->goroutines.items[index];
    if (goroutine->state != GO_WAITING)
        return;
    go_stack_walk(waits->process, goroutine, bytes, false, &waits->stack);
    const char *kind = go_stack_wait_kind(waits->process, goroutine, &waits->stack);
    drop_parking(waits->process, &waits->stack.addresses);
    waits->current.items[index] = (struct wait){
        .goroutine = *goroutine,
        .kind = kind,
        .began = waits->earlier_look,
        .reported_until = waits->earlier_look,
        .stack = go_stack_set_add(&waits->stacks, &waits->stack),
        .labels = go_label_sets_add(&waits->labels, waits->process, goroutine),
    };
}

static int look(struct go_target *target, struct error *error)
{
    struct waits *waits = target->state;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    int result = go_goroutines_list(&target->process, &waits->goroutines, error);
    if (result < 0)
        return result;
    waits->process = &target->process;
    waits->earlier_look = TAKE(waits->last_look, now) ?: now;
    vector_resize(&waits->current, waits->goroutines.count);
    AUTO_VECTOR u32_vector begun = {0};
    for (uint32_t i = 0; i < waits->goroutines.count; i++) {
        const struct goroutine *goroutine = &waits->goroutines.items[i];
        struct wait *wait = &waits->current.items[i];
        if (wait->kind && go_goroutine_is_unchanged(&wait->goroutine, goroutine))
            continue;
        count_wait(waits, wait, waits->earlier_look);
        wait->kind = NULL;
        if (goroutine->state == GO_WAITING && !go_goroutine_is_system(waits->process, goroutine))
            vector_push(&begun, i);
    }
    table_deinit(&waits->labels.by_address);
    go_goroutines_copy_stacks(waits->process, &waits->goroutines, &begun, begin_wait, waits);
    return 0;
}

static void add_group(struct go_target *target, const struct group *group, struct totals totals)
{
    struct waits *waits = target->state;
    const struct source_label labels[] = {
        {LABEL_STATE, .text = "waiting"},
        {LABEL_WAIT, .text = group->kind},
        {LABEL_WAIT_REASON, .text = group->reason},
        {LABEL_WAIT_LENGTH, .number = group->length, .unit = "nanoseconds"},
    };
    go_stack_set_get(&waits->stacks, group->stack, &waits->stack);
    go_target_add_sample(target,
                         (struct go_sample){&waits->stack, labels, ARRAY_COUNT(labels),
                                            go_label_sets_get(&waits->labels, group->labels),
                                            totals.count},
                         (const int64_t[]){totals.count, totals.delay});
}

/* Only the waits that go on need their stacks and labels any longer. */
static void forget_reported(struct waits *waits)
{
    struct go_stack_set stacks = TAKE(waits->stacks, (struct go_stack_set){0});
    struct go_label_sets labels = TAKE(waits->labels, (struct go_label_sets){0});
    vector_for_each(wait, &waits->current) {
        if (!wait->kind)
            continue;
        go_stack_set_get(&stacks, wait->stack, &waits->stack);
        wait->stack = go_stack_set_add(&waits->stacks, &waits->stack);
        struct span set = go_label_sets_get(&labels, wait->labels);
        wait->labels = interner_add(&waits->labels.sets, set.data, set.size);
    }
    interner_deinit(&stacks.stacks);
    go_label_sets_deinit(&labels);
    interner_deinit(&waits->groups);
    waits->groups = (struct interner){0};
    waits->totals.count = 0;
}

static void report(struct go_target *target)
{
    struct waits *waits = target->state;
    vector_for_each(wait, &waits->current)
        count_wait(waits, wait, waits->last_look);
    for (uint32_t id = 0; id < waits->totals.count; id++)
        add_group(target, interner_data(&waits->groups, id), waits->totals.items[id]);
    forget_reported(waits);
}

/* It varies, so that the looks do not fall in step with the program. */
static int64_t interval(const struct capture_options *options)
{
    int64_t period = SECOND / options->rate;
    return period / 2 + (int64_t)(hash_combine(1, clock_read(CLOCK_MONOTONIC)) % (period + 1));
}

static int begin_with_locks(struct go_target *target, struct error *error)
{
    ((struct waits *)target->state)->only_kind = "lock";
    return look(target, error);
}

#define BLOCK_MODE                                                                       \
    .instead = "'--mode off-cpu' shows where its threads wait",                          \
    .state_size = sizeof(struct waits), .interval = interval, .rest = 400, .look = look, \
    .report = report, .deinit = deinit

static int start_block(struct observer_run *run, struct error *error)
{
    static const struct go_mode mode = {BLOCK_MODE, .begin = look};
    return go_targets_start(run, &mode, error);
}

static int start_mutex(struct observer_run *run, struct error *error)
{
    static const struct go_mode mode = {BLOCK_MODE, .begin = begin_with_locks};
    return go_targets_start(run, &mode, error);
}

static const struct sample_type sample_types[] = {
    {"contentions", "count"}, {"delay", "nanoseconds"}, {0}};

#define BLOCK_SOURCE(start)                                                                     \
    {                                                                                           \
        .name = "block", .sample_types = sample_types, .period_type = {"contentions", "count"}, \
        .period = 1,                                                                            \
        .observer = &(const struct observer)GO_OBSERVER(start, .patience = GO_PATIENCE,         \
                                                        .is_punctual = true)                    \
    }

const struct source block_source = BLOCK_SOURCE(start_block);
const struct source go_mutex_source = BLOCK_SOURCE(start_mutex);
