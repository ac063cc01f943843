/* Which goroutines could have leaked, and what each waits on. A sudog is the record of one wait. */
#include <sys/param.h>

#include "runtimes/go/leaks/search.h"

enum {
    WAITS_AT_ONCE = 512,
    MOST_SELECT_CASES = 1 << 16,
    PARKING_FRAMES_SIZE = 256,
};

enum wait_kind {
    CAN_END_BY_ITSELF,
    ON_NOTHING,
    ON_CHANNELS,
    ON_SEMAPHORE,
    ON_CONDITION,
};

/* A sudog that is to be read. */
struct wait {
    uint32_t goroutine;
    enum wait_kind kind;
    uint64_t sudog;
    bool is_guess;
};

struct suspecting {
    struct leak_search *search;
    goroutine_vector goroutines; /* a copy, for the stacks' sake */
    VECTOR(struct wait) waits;
    VECTOR(bool) is_explained; /* by goroutine */
};

static enum wait_kind kind_of(const char *reason)
{
    static const struct {
        const char *reason;
        enum wait_kind kind;
    } kinds[] = {
        {"chan receive", ON_CHANNELS},
        {"chan send", ON_CHANNELS},
        {"select", ON_CHANNELS},
        {"semacquire", ON_SEMAPHORE},
        {"sync.Mutex.Lock", ON_SEMAPHORE},
        {"sync.RWMutex.Lock", ON_SEMAPHORE},
        {"sync.RWMutex.RLock", ON_SEMAPHORE},
        {"sync.WaitGroup.Wait", ON_SEMAPHORE},
        {"sync.Cond.Wait", ON_CONDITION},
        {"chan receive (nil chan)", ON_NOTHING},
        {"chan send (nil chan)", ON_NOTHING},
        {"select (no cases)", ON_NOTHING},
    };
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        if (strcmp(reason, kinds[i].reason) == 0)
            return kinds[i].kind;
    return CAN_END_BY_ITSELF;
}

/* Until Go 1.26 only its frames tell which sudog a goroutine has for a lock or a condition. */
static void guess_sudogs(void *context, uint32_t index, struct span stack)
{
    struct suspecting *suspecting = context;
    struct leak_search *search = suspecting->search;
    enum wait_kind kind =
        kind_of(go_goroutine_wait_reason(search->process, &search->first->items[index]));
    for (size_t at = 0; at < MIN(stack.size, PARKING_FRAMES_SIZE); at += sizeof(uint64_t)) {
        uint64_t word = span_word(stack, at);
        struct go_range object = go_spans_object_at(&search->spans, word);
        if (object.start == word &&
            object.end - object.start - search->process->internals->heap.sudog_size < 16)
            vector_push(&suspecting->waits, {index, kind, word, .is_guess = true});
    }
}

/* A thing that is not on the heap is a variable, and so within reach. */
static void take_sudog(struct suspecting *suspecting, struct wait wait, struct span sudog)
{
    struct leak_search *search = suspecting->search;
    const struct go_heap_fields *fields = &search->process->internals->heap;
    uint32_t node = search->nodes.items[wait.goroutine];
    if (span_word(sudog, 0) != search->first->items[wait.goroutine].address) {
        if (!wait.is_guess)
            leak_graph_reach(&search->graph, node);
        return;
    }
    uint64_t awaited =
        span_word(sudog, wait.kind == ON_CHANNELS ? fields->sudog_channel : fields->sudog_element);
    /* Older conditions are known only by their list of sudogs. */
    if (!awaited && wait.kind == ON_CONDITION)
        awaited = wait.sudog;
    else
        table_insert(&search->records, wait.sudog)->value = node;
    leak_graph_add_edge(
        &search->graph,
        leak_graph_add_object(&search->graph, go_spans_object_at(&search->spans, awaited)), node);
    suspecting->is_explained.items[wait.goroutine] = true;
    wait.sudog = span_word(sudog, fields->sudog_next_of_g);
    if (wait.kind == ON_CHANNELS && wait.sudog)
        vector_push(&suspecting->waits, wait);
}

static void read_sudogs(struct suspecting *suspecting)
{
    struct leak_search *search = suspecting->search;
    size_t limit = suspecting->waits.count + 8 * search->first->count + MOST_SELECT_CASES;
    size_t done = 0;
    while (done < MIN(suspecting->waits.count, limit)) {
        size_t count = MIN(suspecting->waits.count - done, WAITS_AT_ONCE);
        remote_batch_clear(&search->batch);
        for (size_t i = 0; i < count; i++)
            remote_batch_add(&search->batch, suspecting->waits.items[done + i].sudog,
                             search->process->internals->heap.sudog_size);
        remote_batch_read(&search->batch, &search->process->memory);
        for (size_t i = 0; i < count; i++)
            take_sudog(suspecting, suspecting->waits.items[done++],
                       remote_batch_piece(&search->batch, i));
    }
    for (; done < suspecting->waits.count; done++)
        suspecting->is_explained.items[suspecting->waits.items[done].goroutine] = false;
}

/* The main goroutine often waits for ever on purpose. */
static enum wait_kind suspicion(struct go_program *process, const struct goroutine *goroutine)
{
    if (goroutine->state != GO_WAITING || goroutine->id == 1 ||
        go_program_site(process, goroutine->start)->site.flags & GO_SITE_STARTS_SYSTEM_GOROUTINE)
        return CAN_END_BY_ITSELF;
    return kind_of(go_goroutine_wait_reason(process, goroutine));
}

void leak_search_add_suspects(struct leak_search *search)
{
    const goroutine_vector *first = search->first;
    struct suspecting suspecting = {.search = search};
    AUTO_VECTOR u32_vector without_sudog = {0};
    vector_resize(&search->nodes, first->count);
    vector_resize(&suspecting.is_explained, first->count);
    for (uint32_t i = 0; i < first->count; i++) {
        enum wait_kind kind = suspicion(search->process, &first->items[i]);
        if (kind == CAN_END_BY_ITSELF)
            continue;
        search->nodes.items[i] = leak_graph_add_goroutine(&search->graph);
        if (kind == ON_NOTHING)
            suspecting.is_explained.items[i] = true;
        else if (first->items[i].sudog || kind == ON_CHANNELS)
            vector_push(&suspecting.waits, {i, kind, .sudog = first->items[i].sudog});
        else
            vector_push(&without_sudog, i);
    }
    if (without_sudog.count)
        vector_append(&suspecting.goroutines, first->items, first->count);
    go_goroutines_copy_stacks(search->process, &suspecting.goroutines, &without_sudog, guess_sudogs,
                              &suspecting);
    read_sudogs(&suspecting);
    for (size_t i = 0; i < first->count; i++)
        if (!suspecting.is_explained.items[i])
            leak_graph_reach(&search->graph, search->nodes.items[i]);
    vector_deinit(&suspecting.goroutines);
    vector_deinit(&suspecting.waits);
    vector_deinit(&suspecting.is_explained);
}
