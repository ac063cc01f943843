#include "runtimes/go/outside/goroutines.h"

#include <errno.h>
#include <sys/param.h>

enum {
    MOST_GOROUTINES = 8 << 20,
    GOROUTINES_AT_ONCE = 256,
    BYTES_AT_ONCE = 1 << 20,
    LARGEST_STACK_COPY = 4 << 20,
    MOST_TRIES = 6,
    MOST_PADDING = 128,
};

/* The runtime's own numbers, which it has never changed. */
enum {
    STATUS_RUNNABLE = 1,
    STATUS_RUNNING = 2,
    STATUS_SYSTEM_CALL = 3,
    STATUS_WAITING = 4,
    STATUS_COPYING_STACK = 8,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED = 10,
    STATUS_BEING_SCANNED = 0x1000,
};

static enum go_state state_of(uint32_t status)
{
    switch (status) {
    case STATUS_RUNNABLE:
    case STATUS_PREEMPTED:
        return GO_RUNNABLE;
    case STATUS_RUNNING:
    case STATUS_COPYING_STACK:
        return GO_RUNNING;
    case STATUS_SYSTEM_CALL:
        return GO_IN_SYSTEM_CALL;
    case STATUS_WAITING:
    case STATUS_LEAKED:
        return GO_WAITING;
    default:
        return GO_DEAD;
    }
}

static struct goroutine parse(const struct go_program *process, uint64_t address, struct span g)
{
    const struct go_g_fields *fields = &process->internals->g;
    const struct go_layout *layout = &process->internals->layout;
    uint32_t status = span_number(g, fields->status, 4) & ~STATUS_BEING_SCANNED;
    /* It is also set while a goroutine that has returned from a system call waits for a turn. */
    bool has_called = span_word(g, fields->system_call_sp);
    int64_t since = (int64_t)span_word(g, fields->wait_since);
    return (struct goroutine){
        .address = address,
        .id = span_word(g, fields->id),
        .sp = span_word(g, has_called ? fields->system_call_sp : GO_G_SAVED_SP),
        .pc = span_word(g, has_called ? fields->system_call_pc : GO_G_SAVED_PC),
        .link = has_called ? 0 : span_word(g, layout->g_saved_link),
        .stack_low = span_word(g, GO_G_STACK_LOW),
        .stack_high = span_word(g, GO_G_STACK_HIGH),
        .start = span_word(g, fields->start),
        .creator = span_word(g, fields->creator),
        .labels = layout->g_labels ? span_word(g, layout->g_labels) : 0,
        .sudog = span_word(g, fields->sudog),
        .thread = span_word(g, GO_G_M),
        .waited_since = since > 0 ? (int64_t)((uint64_t)since + process->clock_offset) : 0,
        .state = state_of(status),
        .wait_reason = span_number(g, fields->wait_reason, 1),
        .turns = span_number(g, fields->turns, 1),
    };
}

static bool has_fields(const struct go_internals *internals)
{
    const struct go_g_fields *g = &internals->g;
    return g->size && g->status && g->id && g->turns && g->wait_reason && g->wait_since &&
           g->sudog && g->system_call_sp && g->system_call_pc && g->creator && g->start &&
           internals->wait_reasons[1][0];
}

int go_goroutines_list(struct go_program *process, goroutine_vector *list, struct error *error)
{
    const struct go_internals *internals = process->internals;
    /* The runtime stores a new array before a new count, so they are read the other way round. */
    uint64_t count = go_program_variable(process, internals->variables.goroutine_count);
    uint64_t array = go_program_variable(process, internals->variables.goroutines);
    list->count = 0;
    if (count > MOST_GOROUTINES)
        return error_set(error, -E2BIG, "process %d has more than the %d goroutines that are read",
                         process->pid, MOST_GOROUTINES);
    AUTO_VECTOR u64_vector addresses = {0};
    vector_resize(&addresses, count);
    if (!has_fields(internals) ||
        !remote_read(&process->memory, array, addresses.items, count * sizeof(uint64_t)))
        count = 0;
    CLEANUP(remote_batch_deinit) struct remote_batch batch = {0};
    for (size_t first = 0; first < count; first += GOROUTINES_AT_ONCE) {
        size_t end = MIN(first + GOROUTINES_AT_ONCE, count);
        remote_batch_clear(&batch);
        /* With their padding, neighbours are read as one. */
        for (size_t i = first; i < end; i++) {
            uint64_t distance = i + 1 < end ? addresses.items[i + 1] - addresses.items[i] : 0;
            bool is_neighbour = distance - internals->g.size < MOST_PADDING;
            remote_batch_add(&batch, addresses.items[i],
                             is_neighbour ? distance : internals->g.size);
        }
        remote_batch_read(&batch, &process->memory);
        for (size_t i = first; i < end; i++)
            vector_push(list,
                        parse(process, addresses.items[i], remote_batch_piece(&batch, i - first)));
    }
    if (!remote_memory_is_alive(&process->memory))
        return -ESRCH;
    /* The first is always the main goroutine. */
    if (!list->count || list->items[0].id != 1)
        return go_program_refuse(process, "goroutines", error);
    return 0;
}

bool go_goroutine_reread(struct go_program *process, struct goroutine *goroutine)
{
    size_t size = process->internals->g.size;
    AUTO_FREE uint8_t *g = must_calloc(1, size);
    bool is_read = remote_read(&process->memory, goroutine->address, g, size);
    *goroutine = parse(process, goroutine->address, (struct span){g, size});
    return is_read;
}

bool go_goroutine_is_unchanged(const struct goroutine *before, const struct goroutine *after)
{
    return before->state != GO_RUNNING && before->state == after->state &&
           before->id == after->id && before->turns == after->turns && before->pc == after->pc &&
           before->stack_high - before->sp == after->stack_high - after->sp &&
           before->sudog == after->sudog && before->wait_reason == after->wait_reason;
}

const char *go_goroutine_wait_reason(const struct go_program *process,
                                     const struct goroutine *goroutine)
{
    return goroutine->state == GO_WAITING && goroutine->wait_reason < GO_MAX_WAIT_REASONS
               ? process->internals->wait_reasons[goroutine->wait_reason]
               : "";
}

bool go_goroutine_is_system(struct go_program *process, const struct goroutine *goroutine)
{
    uint16_t flags = go_program_site(process, goroutine->start)->site.flags;
    if (!(flags & GO_SITE_RUNS_FINALIZERS))
        return flags & GO_SITE_STARTS_SYSTEM_GOROUTINE;
    const char *reason = go_goroutine_wait_reason(process, goroutine);
    return goroutine->pc == goroutine->start || strcmp(reason, "finalizer wait") == 0 ||
           strcmp(reason, "cleanup wait") == 0;
}

struct copying {
    struct go_program *process;
    goroutine_vector *list;
    go_stack_visitor *visit;
    void *context;
    struct remote_batch batch;
};

static size_t copy_size(const struct goroutine *goroutine)
{
    if (goroutine->state == GO_RUNNING || goroutine->sp < goroutine->stack_low ||
        goroutine->sp > goroutine->stack_high)
        return 0;
    return MIN(goroutine->stack_high - goroutine->sp, LARGEST_STACK_COPY);
}

/* Leaves in `pending` those that changed meanwhile. Each goroutine is read after its stack. */
static void try_to_copy(struct copying *copying, u32_vector *pending)
{
    struct remote_batch *batch = &copying->batch;
    remote_batch_clear(batch);
    vector_for_each(index, pending) {
        const struct goroutine *goroutine = &copying->list->items[*index];
        remote_batch_add(batch, goroutine->sp, copy_size(goroutine));
        remote_batch_add(batch, goroutine->address, copying->process->internals->g.size);
    }
    remote_batch_read(batch, &copying->process->memory);
    size_t count = TAKE(pending->count, 0);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = pending->items[i];
        struct goroutine *goroutine = &copying->list->items[index];
        struct goroutine before = *goroutine;
        *goroutine = parse(copying->process, before.address, remote_batch_piece(batch, 2 * i + 1));
        struct span stack = remote_batch_piece(batch, 2 * i);
        if (goroutine->state == GO_DEAD)
            continue;
        if (goroutine->state == GO_RUNNING)
            copying->visit(copying->context, index, (struct span){0});
        else if (stack.size && go_goroutine_is_unchanged(&before, goroutine) &&
                 before.sp == goroutine->sp)
            copying->visit(copying->context, index, stack);
        else
            pending->items[pending->count++] = index;
    }
}

void go_goroutines_copy_stacks(struct go_program *process, goroutine_vector *list,
                               const u32_vector *chosen, go_stack_visitor *visit, void *context)
{
    struct copying copying = {process, list, visit, .context = context};
    AUTO_VECTOR u32_vector pending = {0};
    for (size_t next = 0; next < chosen->count;) {
        pending.count = 0;
        for (size_t bytes = 0;
             next < chosen->count && pending.count < GOROUTINES_AT_ONCE && bytes < BYTES_AT_ONCE;
             next++) {
            vector_push(&pending, chosen->items[next]);
            bytes += copy_size(&list->items[chosen->items[next]]);
        }
        for (int tries = 0; tries < MOST_TRIES && pending.count; tries++)
            try_to_copy(&copying, &pending);
        vector_for_each(index, &pending)
            visit(context, *index, (struct span){0});
    }
    remote_batch_deinit(&copying.batch);
}
