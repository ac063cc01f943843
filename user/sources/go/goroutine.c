/* `--mode goroutine`: every goroutine, where it is, and whether it has leaked. */
#include <errno.h>
#include <sys/param.h>

#include "runtimes/go/leaks/leaks.h"
#include "runtimes/go/outside/running.h"
#include "sources/go/samples.h"
#include "sources/source.h"

#define PATIENCE_FOR_RUNNING SECOND
#define PATIENCE_FOR_ONE_SAMPLE (100 * MILLISECOND)

enum {
    TRIES_FOR_RUNNING = 50
};

/* What goroutines have in common if they make one sample. Texts live as long as the process. */
struct group {
    const char *wait_kind;
    const char *wait_reason;
    const char *leak;
    uint64_t creator;
    int64_t waited_since;
    uint32_t stack;
    uint32_t labels;
    uint64_t state;
};

struct census {
    int64_t time;
    struct interner groups;
    u32_vector sizes; /* by group */
    struct go_stack_set stacks;
    struct go_label_sets labels;
};

/* One that is being taken. */
struct counting {
    struct go_program *process;
    struct census census;
    goroutine_vector goroutines;
    VECTOR(struct group) groups; /* by goroutine; with no `wait_kind` if it is left out */
    u32_vector running;
    struct go_stack stack;
};

static void deinit(void *state)
{
    struct census *census = state;
    interner_deinit(&census->groups);
    vector_deinit(&census->sizes);
    interner_deinit(&census->stacks.stacks);
    go_label_sets_deinit(&census->labels);
}

static void note_stack(struct counting *counting, uint32_t index)
{
    struct go_program *process = counting->process;
    const struct goroutine *goroutine = &counting->goroutines.items[index];
    bool waits = goroutine->state == GO_WAITING || goroutine->state == GO_IN_SYSTEM_CALL;
    counting->groups.items[index] = (struct group){
        .wait_kind = go_stack_wait_kind(process, goroutine, &counting->stack),
        .wait_reason = go_goroutine_wait_reason(process, goroutine),
        .creator = goroutine->id == 1 ? 0 : goroutine->creator,
        .waited_since = waits ? goroutine->waited_since : 0,
        .stack = go_stack_set_add(&counting->census.stacks, &counting->stack),
        .labels = go_label_sets_add(&counting->census.labels, process, goroutine),
        .state = goroutine->state,
    };
}

static void take_stack(void *context, uint32_t index, struct span bytes)
{
    struct counting *counting = context;
    if (!bytes.size) {
        vector_push(&counting->running, index);
        return;
    }
    go_stack_walk(counting->process, &counting->goroutines.items[index], bytes, false,
                  &counting->stack);
    note_stack(counting, index);
}

/* One that has stopped running meanwhile is read like any other. */
static void catch_running(struct counting *counting)
{
    int64_t deadline = clock_read(CLOCK_MONOTONIC) + PATIENCE_FOR_RUNNING;
    AUTO_VECTOR u32_vector missed = {0};
    for (int tries = 0; tries < TRIES_FOR_RUNNING && counting->running.count; tries++) {
        missed.count = 0;
        vector_for_each(index, &counting->running) {
            int64_t now = clock_read(CLOCK_MONOTONIC);
            if (now < deadline &&
                go_running_stack(counting->process, &counting->goroutines.items[*index],
                                 MIN(deadline, now + PATIENCE_FOR_ONE_SAMPLE), &counting->stack))
                note_stack(counting, *index);
            else
                vector_push(&missed, *index);
        }
        counting->running.count = 0;
        go_goroutines_copy_stacks(counting->process, &counting->goroutines, &missed, take_stack,
                                  counting);
    }
    counting->stack.addresses.count = 0;
    counting->stack.end = STACK_GOROUTINE_RAN;
    vector_for_each(index, &counting->running)
        note_stack(counting, *index);
}

static void note_leaks(struct counting *counting)
{
    AUTO_VECTOR u32_vector leaked = {0};
    struct error error;
    int result = go_leaks_find(counting->process, &counting->goroutines, &leaked, &error);
    if (result < 0 && result != -ESRCH)
        log_warning("no leaks are marked: %s", error.message);
    vector_for_each(index, &leaked)
        counting->groups.items[*index].leak = "true";
}

static void take_census(struct counting *counting)
{
    AUTO_VECTOR u32_vector chosen = {0};
    vector_for_each(goroutine, &counting->goroutines)
        if (goroutine->state != GO_DEAD && !go_goroutine_is_system(counting->process, goroutine))
            vector_push(&chosen, goroutine - counting->goroutines.items);
    vector_resize(&counting->groups, counting->goroutines.count);
    go_goroutines_copy_stacks(counting->process, &counting->goroutines, &chosen, take_stack,
                              counting);
    catch_running(counting);
}

static void add_up(struct counting *counting)
{
    struct census *census = &counting->census;
    vector_for_each(group, &counting->groups) {
        if (!group->wait_kind)
            continue;
        uint32_t id = interner_add(&census->groups, group, sizeof(*group));
        vector_resize(&census->sizes, interner_count(&census->groups));
        census->sizes.items[id]++;
    }
}

static int look(struct go_target *target, struct error *error)
{
    struct counting counting = {&target->process, .census.time = clock_read(CLOCK_MONOTONIC)};
    int result = go_goroutines_list(&target->process, &counting.goroutines, error);
    if (result == 0) {
        take_census(&counting);
        note_leaks(&counting);
        add_up(&counting);
        result = remote_memory_is_alive(&target->process.memory) ? 0 : -ESRCH;
    }
    deinit(result == 0 ? target->state : &counting.census);
    if (result == 0)
        *(struct census *)target->state = counting.census;
    vector_deinit(&counting.goroutines);
    vector_deinit(&counting.groups);
    vector_deinit(&counting.running);
    vector_deinit(&counting.stack.addresses);
    return result;
}

static void add_group(struct go_target *target, const struct group *group, uint32_t size)
{
    static const char *const states[] = {[GO_RUNNABLE] = "runnable",
                                         [GO_RUNNING] = "running",
                                         [GO_IN_SYSTEM_CALL] = "syscall",
                                         [GO_WAITING] = "waiting",
                                         [GO_DEAD] = ""};
    const struct census *census = target->state;
    const struct go_known_site *creator = go_program_site(&target->process, group->creator - 1);
    AUTO_FREE char *place = must_format("%s:%u", creator->file, creator->site.line);
    bool has_waited = group->waited_since > 0 && group->waited_since < census->time;
    const struct source_label labels[] = {
        {LABEL_STATE, .text = states[group->state]},
        {LABEL_WAIT, .text = group->wait_kind},
        {LABEL_WAIT_REASON, .text = group->wait_reason},
        {LABEL_WAITED, .number = has_waited ? census->time - group->waited_since : 0,
         .unit = "nanoseconds"},
        {LABEL_CREATED_BY, .text = creator->function},
        {LABEL_CREATED_AT, .text = creator->site.line ? place : ""},
        {LABEL_LEAK, .text = group->leak ?: ""},
    };
    AUTO_VECTOR struct go_stack stack = {0};
    go_stack_set_get(&census->stacks, group->stack, &stack);
    go_target_add_sample(target,
                         (struct go_sample){&stack, labels, ARRAY_COUNT(labels),
                                            go_label_sets_get(&census->labels, group->labels),
                                            .weight = size},
                         (const int64_t[]){size});
}

static void report(struct go_target *target)
{
    const struct census *census = target->state;
    for (uint32_t id = 0; id < census->sizes.count; id++)
        add_group(target, interner_data(&census->groups, id), census->sizes.items[id]);
}

static int start(struct observer_run *run, struct error *error)
{
    static const struct go_mode mode = {
        .instead = "'--mode wall' shows where each of its threads is",
        .state_size = sizeof(struct census),
        .rest = 20,
        .look = look,
        .report = report,
        .deinit = deinit,
    };
    return go_targets_start(run, &mode, error);
}

const struct source goroutine_source = {
    .name = "goroutine",
    .sample_types = (const struct sample_type[]){{"goroutine", "count"}, {0}},
    .period_type = {"goroutine", "count"},
    .period = 1,
    .observer = &(const struct observer)GO_OBSERVER(start, .patience = GO_PATIENCE),
    .is_snapshot = true,
};
