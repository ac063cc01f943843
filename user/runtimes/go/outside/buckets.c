#include "runtimes/go/outside/buckets.h"

#include <errno.h>
#include <sys/param.h>

enum {
    BUCKET_TYPE_MEMORY = 1,
    MOST_BUCKETS = 1 << 20,
    MOST_STACK_BYTES = 128 << 20,
    DEEPEST_STACK = 1100,
    SHORTEST_CUT_STACK = 32,
    BUCKETS_AT_ONCE = 512,
    MOST_TRIES = 5,
    /* After its stack, a bucket has the settled counts and those of three cycles to come. */
    CYCLES = 4,
    /* Until Go 1.27 each cycle had the bytes too. */
    WIDE_CYCLE = 4,
    NARROW_CYCLE = 2,
};

struct bucket_header {
    uint64_t next_of_hash;
    uint64_t older;
    uint64_t type;
    uint64_t hash;
    uint64_t size;
    uint64_t depth;
};

typedef VECTOR(struct go_counts) counts_vector;

void go_heap_profile_deinit(struct go_heap_profile *profile)
{
    vector_deinit(&profile->buckets);
    interner_deinit(&profile->stacks);
}

static void learn_sites(const struct go_heap_profile *profile, struct go_program *process,
                        uint32_t first_stack)
{
    const struct go_module *module = process->modules.items;
    AUTO_VECTOR u64_vector addresses = {0};
    for (uint32_t id = first_stack; id < interner_count(&profile->stacks); id++) {
        const uint64_t *stack = interner_data(&profile->stacks, id);
        for (size_t i = 0; i < interner_size(&profile->stacks, id) / sizeof(*stack); i++)
            if (stack[i] > module->start && stack[i] < module->end)
                vector_push(&addresses, stack[i] - 1 - module->bias);
    }
    go_files_learn_sites(process->files, module->file, addresses.items, addresses.count);
}

/* The list starts with the newest, so only its first part can be new. */
static bool add_new_buckets(struct go_heap_profile *profile, struct go_program *process)
{
    size_t known = profile->buckets.count;
    uint64_t last = known ? profile->buckets.items[known - 1].address : 0;
    AUTO_VECTOR VECTOR(struct go_heap_bucket) added = {0};
    uint64_t address = go_program_variable(process, process->internals->variables.buckets);
    for (struct bucket_header header; address != last; address = header.older) {
        uint64_t stack[DEEPEST_STACK];
        if (known + added.count >= MOST_BUCKETS ||
            profile->stacks.stored_bytes > MOST_STACK_BYTES ||
            !remote_read(&process->memory, address, &header, sizeof(header)) ||
            header.type != BUCKET_TYPE_MEMORY || header.depth > DEEPEST_STACK ||
            !remote_read(&process->memory, address + sizeof(header), stack, 8 * header.depth))
            return false;
        vector_push(&added, {address, header.size,
                             .stack = interner_add(&profile->stacks, stack, 8 * header.depth)});
    }
    while (added.count)
        vector_push(&profile->buckets, added.items[--added.count]);
    return true;
}

static uint64_t counts_address(const struct go_heap_profile *profile,
                               const struct go_heap_bucket *bucket)
{
    return bucket->address + sizeof(struct bucket_header) +
           interner_size(&profile->stacks, bucket->stack);
}

/* Whether the bytes in each cycle are its count times the size. A writer can be between the two. */
static bool has_wide_cycles(const struct go_heap_profile *profile, struct go_program *process)
{
    size_t tried = MIN(profile->buckets.count, BUCKETS_AT_ONCE);
    size_t fitting = 0;
    for (const struct go_heap_bucket *bucket = profile->buckets.items;
         bucket < profile->buckets.items + tried; bucket++) {
        uint64_t words[CYCLES][WIDE_CYCLE];
        bool fits =
            remote_read(&process->memory, counts_address(profile, bucket), words, sizeof(words));
        for (int cycle = 0; fits && cycle < CYCLES; cycle++)
            fits = words[cycle][2] == words[cycle][0] * bucket->size &&
                   words[cycle][3] == words[cycle][1] * bucket->size;
        fitting += fits;
    }
    return 2 * fitting > tried;
}

static bool choose_layout(struct go_heap_profile *profile, struct go_program *process)
{
    enum {
        FIRST_RELEASE_WITH_NARROW_CYCLES = 27
    };
    unsigned release = process->internals->release;
    if (profile->cycle_words || !profile->buckets.count)
        return true;
    if (has_wide_cycles(profile, process))
        profile->cycle_words = WIDE_CYCLE;
    else if (release >= FIRST_RELEASE_WITH_NARROW_CYCLES)
        profile->cycle_words = NARROW_CYCLE;
    return profile->cycle_words;
}

/* Go's profile adds the cycle that has just ended, or all of them before the first collection. */
static struct go_counts sum_cycles(struct span bytes, unsigned words, unsigned settled_cycles)
{
    struct go_counts counts = {0};
    for (unsigned cycle = 0; cycle < CYCLES; cycle++) {
        uint64_t allocations = span_word(bytes, 8ULL * words * cycle);
        counts.allocations += allocations;
        if (settled_cycles >> cycle & 1) {
            counts.settled_allocations += allocations;
            counts.settled_frees += span_word(bytes, 8ULL * words * cycle + 8);
        }
    }
    return counts;
}

/* Each bucket is read twice, since the runtime may be moving counts from one cycle to another. */
static bool read_counts(const struct go_heap_profile *profile, struct go_program *process,
                        unsigned settled_cycles, counts_vector *counts)
{
    CLEANUP(remote_batch_deinit) struct remote_batch batch = {0};
    counts->count = 0;
    for (size_t first = 0; first < profile->buckets.count; first += BUCKETS_AT_ONCE) {
        size_t count = MIN(profile->buckets.count - first, BUCKETS_AT_ONCE);
        remote_batch_clear(&batch);
        for (size_t i = 0; i < 2 * count; i++)
            remote_batch_add(&batch,
                             counts_address(profile, &profile->buckets.items[first + i % count]),
                             8ULL * CYCLES * profile->cycle_words);
        if (!remote_batch_read(&batch, &process->memory))
            return false;
        for (size_t i = 0; i < count; i++) {
            struct go_counts one =
                sum_cycles(remote_batch_piece(&batch, i), profile->cycle_words, settled_cycles);
            struct go_counts other = sum_cycles(remote_batch_piece(&batch, count + i),
                                                profile->cycle_words, settled_cycles);
            vector_push(counts, one.allocations < other.allocations ? one : other);
        }
    }
    return true;
}

static bool has_settled(const counts_vector *counts)
{
    vector_for_each(each, counts)
        if (each->settled_allocations)
            return true;
    return false;
}

static bool read_steady_counts(const struct go_heap_profile *profile, struct go_program *process,
                               counts_vector *counts)
{
    uint64_t variable = process->internals->variables.profile_cycle;
    for (int tries = 1;; tries++) {
        /* Its lowest bit says whether the cycle has been flushed. */
        uint32_t cycle = (uint32_t)go_program_variable(process, variable) >> 1;
        if (!read_counts(profile, process, 1 | 2U << cycle % (CYCLES - 1), counts) ||
            (!has_settled(counts) && !read_counts(profile, process, (1U << CYCLES) - 1, counts)))
            return false;
        if (tries == MOST_TRIES || (uint32_t)go_program_variable(process, variable) >> 1 == cycle)
            return true;
    }
}

/* The runtime cannot have freed more than it allocated, but for a few buckets caught in motion. */
static bool are_plausible(const counts_vector *counts)
{
    size_t impossible = 0;
    vector_for_each(each, counts)
        impossible += each->settled_frees > each->allocations || each->allocations >> 48;
    return impossible <= 1 + counts->count / 16;
}

int go_heap_profile_read(struct go_heap_profile *profile, struct go_program *process,
                         struct error *error)
{
    const struct go_variables *variables = &process->internals->variables;
    uint32_t known_stacks = interner_count(&profile->stacks);
    AUTO_VECTOR counts_vector counts = {0};
    int64_t rate = (int64_t)go_program_variable(process, variables->profile_rate);
    bool is_read = variables->buckets && variables->profile_rate && variables->profile_cycle &&
                   rate >= 0 && add_new_buckets(profile, process) &&
                   choose_layout(profile, process) &&
                   read_steady_counts(profile, process, &counts) && are_plausible(&counts);
    if (!remote_memory_is_alive(&process->memory))
        return -ESRCH;
    if (!is_read)
        return go_program_refuse(process, "heap profile", error);
    profile->rate = rate;
    for (size_t i = 0; i < counts.count; i++) {
        struct go_counts *kept = &profile->buckets.items[i].counts;
        counts.items[i].allocations = MAX(counts.items[i].allocations, kept->allocations);
        *kept = counts.items[i];
    }
    learn_sites(profile, process, known_stacks);
    return 0;
}

/*
 * The runtime stores an address for each inlined call too, and naming would expand each of them. So
 * those that only go on outwards in the same function are left out.
 */
static void drop_inlined_callers(struct go_program *process, const uint64_t *returns, size_t count,
                                 u64_vector *addresses)
{
    uint64_t entry = 0;
    unsigned depth = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = returns[i] - 1;
        const struct go_site *site = &go_program_site(process, address)->site;
        if (address - site->offset != entry || site->depth >= depth)
            vector_push(addresses, address);
        entry = address - site->offset;
        depth = site->depth;
    }
}

void go_heap_profile_stack(const struct go_heap_profile *profile, struct go_program *process,
                           const struct go_heap_bucket *bucket, struct go_stack *stack)
{
    const uint64_t *returns = interner_data(&profile->stacks, bucket->stack);
    size_t count = interner_size(&profile->stacks, bucket->stack) / sizeof(*returns);
    size_t hidden = 0;
    while (hidden < count &&
           go_program_site(process, returns[hidden])->site.flags & GO_SITE_IS_RUNTIME)
        hidden++;
    hidden = hidden < count ? hidden : 0;
    stack->addresses.count = 0;
    drop_inlined_callers(process, returns + hidden, count - hidden, &stack->addresses);
    bool is_cut = count >= SHORTEST_CUT_STACK &&
                  !(go_program_site(process, returns[count - 1] - 1)->site.flags & GO_SITE_IS_ROOT);
    stack->end = is_cut ? STACK_CUT_BY_RUNTIME : STACK_WHOLE;
}
