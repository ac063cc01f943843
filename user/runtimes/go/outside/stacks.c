#include "runtimes/go/outside/stacks.h"

#include "base/text.h"
#include "machine.h"

enum {
    MOST_FRAMES = 1024,
    /* On arm64 a signal handler that injects a call first pushes the link register. */
    INJECTED_LINK_SIZE = 16,
    FRAMES_IN_A_LOCK = 4,
};

struct walk {
    struct span bytes;
    uint64_t pc;
    uint64_t depth; /* of the stack pointer, in `bytes` */
    uint64_t link;  /* or 0 */
    bool is_exact;
};

static bool step(struct walk *walk, const struct go_site *site)
{
    uint64_t return_at = CALL_PUSHES ? walk->depth + site->frame_size : walk->depth;
    bool is_in_link = !CALL_PUSHES && site->frame_size == 0;
    if (!is_in_link && !span_slice(walk->bytes, return_at, sizeof(uint64_t)).data)
        return false;
    walk->pc = is_in_link ? walk->link : span_word(walk->bytes, return_at);
    walk->depth += site->frame_size + CALL_PUSHES;
    walk->is_exact = site->flags & GO_SITE_IS_INJECTED;
    walk->link = 0;
    if (!CALL_PUSHES && walk->is_exact) {
        walk->link = span_word(walk->bytes, walk->depth);
        walk->depth += INJECTED_LINK_SIZE;
    }
    return true;
}

static enum stack_end follow(struct go_program *process, struct walk walk, u64_vector *addresses)
{
    while (addresses->count < MOST_FRAMES) {
        uint64_t address = walk.pc - !walk.is_exact;
        const struct go_site *site = &go_program_site(process, address)->site;
        if (!(site->flags & GO_SITE_IS_GO))
            return STACK_NOT_CODE;
        vector_push(addresses, address);
        if (site->flags & GO_SITE_IS_ROOT)
            return STACK_WHOLE;
        if (walk.is_exact && site->offset && site->flags & GO_SITE_MOVES_STACK)
            return STACK_SWITCHED;
        if (!step(&walk, site))
            return STACK_PAST_COPY;
    }
    return STACK_TOO_DEEP;
}

void go_stack_walk(struct go_program *process, const struct goroutine *goroutine, struct span bytes,
                   bool is_interrupted, struct go_stack *stack)
{
    stack->addresses.count = 0;
    if (!bytes.size) {
        stack->end = STACK_GOROUTINE_RAN;
        return;
    }
    /* One that has not started is at the entry of its function. */
    const struct go_site *site = &go_program_site(process, goroutine->pc)->site;
    bool is_at_entry = site->flags && site->offset == 0;
    struct walk start = {bytes, goroutine->pc, 0, goroutine->link, is_interrupted || is_at_entry};
    stack->end = follow(process, start, &stack->addresses);
}

/* Go 1.19 gives "semacquire" as the reason for a lock too. */
static bool is_in_lock(struct go_program *process, const struct go_stack *stack)
{
    for (size_t i = 0; i < stack->addresses.count && i < FRAMES_IN_A_LOCK; i++)
        if (go_program_site(process, stack->addresses.items[i])->site.flags & GO_SITE_LOCKS)
            return true;
    return false;
}

const char *go_stack_wait_kind(struct go_program *process, const struct goroutine *goroutine,
                               const struct go_stack *stack)
{
    static const struct {
        const char *reason;
        const char *kind;
    } kinds[] = {
        {"chan ", "channel"}, {"select", "select"},   {"IO wait", "network"},
        {"sleep", "sleep"},   {"sync.Mutex", "lock"}, {"sync.RWMutex", "lock"},
        {"sync.", "sync"},    {"GC ", "gc"},
    };
    const char *reason = go_goroutine_wait_reason(process, goroutine);
    if (strcmp(reason, "semacquire") == 0)
        return is_in_lock(process, stack) ? "lock" : "sync";
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        if (starts_with(reason, kinds[i].reason))
            return kinds[i].kind;
    return goroutine->state == GO_WAITING ? "other" : "";
}
