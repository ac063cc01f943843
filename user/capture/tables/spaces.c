#include "capture/tables/spaces.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"

/* A full space may hold much that has been unmapped since, so it starts afresh now and then. */
#define FULL_SPACE_LIFETIME (10 * SECOND)

enum {
    BLOCK_MAPPINGS = 16 /* enough for most processes */
};

void spaces_init(struct spaces *spaces, struct kernel_maps *maps)
{
    *spaces = (struct spaces){.maps = maps};
    for (uint32_t index = maps->sizes.spaces; index > 0; index--)
        vector_push(&spaces->free_indexes, index - 1);
    vector_resize(&spaces->is_block_taken, maps->sizes.space_mappings / BLOCK_MAPPINGS);
}

static void destroy_version(struct space_version *version)
{
    vector_deinit(&version->mappings);
    free(version);
}

void spaces_deinit(struct spaces *spaces)
{
    table_for_each(entry, &spaces->by_number)
        destroy_version(entry->pointer);
    table_deinit(&spaces->by_number);
    table_deinit(&spaces->by_pid);
    vector_deinit(&spaces->free_indexes);
    vector_deinit(&spaces->is_block_taken);
}

static void mark_blocks(struct spaces *spaces, const struct space_version *version, bool is_taken)
{
    memset(spaces->is_block_taken.items + version->first_mapping / BLOCK_MAPPINGS, is_taken,
           version->capacity / BLOCK_MAPPINGS);
}

/* Gives the version a run of its capacity, if there is one free. */
static bool take_blocks(struct spaces *spaces, struct space_version *version)
{
    size_t total = spaces->is_block_taken.count;
    size_t count = version->capacity / BLOCK_MAPPINGS;
    for (size_t tried = 0; tried < total; tried += count) {
        size_t first = (spaces->next_block / count * count + tried) % total;
        if (memchr(spaces->is_block_taken.items + first, true, count))
            continue;
        version->first_mapping = first * BLOCK_MAPPINGS;
        spaces->next_block = first + count;
        mark_blocks(spaces, version, true);
        return true;
    }
    return false;
}

static void withdraw(struct spaces *spaces, struct space_version *version)
{
    __atomic_store_n(&spaces->maps->spaces[version->index].version, 0, __ATOMIC_SEQ_CST);
    kernel_maps_clear_space(spaces->maps, version->pid);
    table_remove(&spaces->by_pid, version->pid);
    vector_push(&spaces->free_indexes, version->index);
    mark_blocks(spaces, version, false);
    version->withdrawn_at = clock_read(CLOCK_MONOTONIC);
}

static struct space_version *least_recently_used(const struct spaces *spaces)
{
    struct space_version *oldest = NULL;
    table_for_each(entry, &spaces->by_pid) {
        struct space_version *version = entry->pointer;
        if (!oldest || version->used_at < oldest->used_at)
            oldest = version;
    }
    return oldest;
}

void spaces_withdraw_all(struct spaces *spaces)
{
    table_for_each(entry, &spaces->by_number) {
        struct space_version *version = entry->pointer;
        if (version->withdrawn_at == FOREVER)
            withdraw(spaces, version);
    }
}

static struct space_version *create(struct spaces *spaces, const struct process *process,
                                    const struct miss_record *miss, uint32_t capacity)
{
    struct space_version *version = must_calloc(1, sizeof(*version));
    *version = (struct space_version){
        /* The kernel XORs it with addresses, so it must look random. */
        .number = hash_combine(0, ++spaces->version_count),
        .pid = process->pid,
        .process = process->serial,
        .withdrawn_at = FOREVER,
        .created_at = (int64_t)miss->header.time,
        .capacity = capacity,
    };
    while (!spaces->free_indexes.count || !take_blocks(spaces, version)) {
        withdraw(spaces, least_recently_used(spaces));
        spaces->evictions++;
    }
    version->index = spaces->free_indexes.items[--spaces->free_indexes.count];
    struct space *space = &spaces->maps->spaces[version->index];
    space->start_time = miss->start_time;
    space->exec_count = miss->exec_count;
    space->mapping_count = 0;
    space->first_mapping = version->first_mapping;
    space->runtimes = (struct runtime_processes){0};
    memset(space->other_stacks, 0, sizeof(space->other_stacks));
    PUBLISH(space->version, version->number);
    kernel_maps_set_space(spaces->maps, process->pid, version->index);
    table_insert(&spaces->by_number, version->number)->pointer = version;
    table_insert(&spaces->by_pid, process->pid)->pointer = version;
    return version;
}

static const struct space_mapping *nth_lowest(const struct space_version *version, size_t rank)
{
    return &version->mappings.items[version->mappings.items[rank].in_order];
}

static size_t count_starting_by(const struct space_version *version, uint64_t address)
{
    return SEARCH_FIRST_NOT(rank, 0, version->mappings.count,
                            nth_lowest(version, rank)->start <= address);
}

static int find_mapping(const struct space_version *version, uint64_t address)
{
    size_t count = count_starting_by(version, address);
    return count && address < nth_lowest(version, count - 1)->end
               ? (int)version->mappings.items[count - 1].in_order
               : -ENOENT;
}

bool space_version_agrees(const struct space_version *version, uint64_t address,
                          const struct code *code)
{
    int index = version ? find_mapping(version, address) : -ENOENT;
    if (index < 0)
        return false;
    const struct space_mapping *mapping = &version->mappings.items[index];
    if (code->file)
        return mapping->file == code->file->identity && mapping->bias == code->bias;
    return code->is_generated && mapping->file == NO_FILE;
}

/* A runtime's first binary is the one that counts: a Go plug-in shares its program's threads. */
static void attach_runtimes(struct space *space, const struct code *code)
{
    const struct runtime_binaries *facts = &code->file->layout.runtimes;
    runtime_for_each(id, facts->present & ~space->runtimes.attached)
        if (runtimes[id]->attach &&
            runtimes[id]->attach((struct loaded_binary){facts, code->bias}, &space->runtimes))
            PUBLISH(space->runtimes.attached, space->runtimes.attached | 1ULL << id);
}

static void append(struct spaces *spaces, struct space_version *version, uint64_t address,
                   const struct code *code)
{
    struct space *space = &spaces->maps->spaces[version->index];
    struct space_mapping mapping = {code->mapping.start, code->mapping.end, code->bias,
                                    .file = NO_FILE, .rule = code->rule};
    if (code->file) {
        const struct binary_layout *layout = &code->file->layout;
        mapping.file = code->file->identity;
        /* The program and the vDSO go only with an exec. */
        if (layout->signature_address && !code->mapping.file->is_program &&
            code->mapping.file->path[0] == '/') {
            mapping.signature_address = layout->signature_address + code->bias;
            mapping.signature = layout->signature;
        }
        attach_runtimes(space, code);
    }
    /* Anonymous memory grows, so part of it may be here already. */
    size_t rank = count_starting_by(version, address);
    size_t index = version->mappings.count;
    if (rank)
        mapping.start = MAX(mapping.start, nth_lowest(version, rank - 1)->end);
    if (rank < index)
        mapping.end = MIN(mapping.end, nth_lowest(version, rank)->start);
    struct space_mapping *shared = spaces->maps->space_mappings + version->first_mapping;
    vector_push(&version->mappings, mapping);
    shared[index] = mapping;
    struct space_mapping *own = version->mappings.items;
    for (size_t i = index + 1; i-- > rank;)
        shared[i].in_order = own[i].in_order = i == rank ? index : own[i - 1].in_order;
    PUBLISH(space->mapping_count, version->mappings.count);
}

/* Moves what a full space holds to a larger one. */
static struct space_version *grow(struct spaces *spaces, struct space_version *full,
                                  const struct process *process, const struct miss_record *miss)
{
    struct runtime_processes attached = spaces->maps->spaces[full->index].runtimes;
    withdraw(spaces, full);
    struct space_version *version = create(spaces, process, miss, 4 * full->capacity);
    struct space *space = &spaces->maps->spaces[version->index];
    uint64_t attached_bits = TAKE(attached.attached, 0);
    space->runtimes = attached;
    PUBLISH(space->runtimes.attached, attached_bits);
    vector_append(&version->mappings, full->mappings.items, full->mappings.count);
    memcpy(spaces->maps->space_mappings + version->first_mapping, full->mappings.items,
           full->mappings.count * sizeof(*full->mappings.items));
    PUBLISH(space->mapping_count, version->mappings.count);
    return version;
}

int spaces_install(struct spaces *spaces, const struct process *process,
                   const struct miss_record *miss, uint64_t address, const struct code *code,
                   const struct space_version **installed)
{
    if (process->until != FOREVER || code->mapping.until != FOREVER || code->problem)
        return -ESTALE;
    struct space_version *version = table_get_pointer(&spaces->by_pid, process->pid);
    int index = version ? find_mapping(version, address) : -ENOENT;
    if (version) {
        const struct space *space = &spaces->maps->spaces[version->index];
        bool is_same_process = version->process == process->serial &&
                               space->start_time == miss->start_time &&
                               space->exec_count == miss->exec_count;
        bool can_hold = index < 0 ? version->mappings.count < MAX_SPACE_MAPPINGS
                                  : space_version_agrees(version, address, code);
        if (is_same_process && index < 0 && !can_hold &&
            (int64_t)miss->header.time < version->created_at + FULL_SPACE_LIFETIME) {
            spaces->refusals++;
            return -ENOSPC;
        }
        spaces->evictions += is_same_process && !can_hold;
        if (!is_same_process || !can_hold)
            withdraw(spaces, TAKE(version, NULL));
    }
    if (!version || index < 0) {
        version = version ? version : create(spaces, process, miss, BLOCK_MAPPINGS);
        if (version->mappings.count == version->capacity)
            version = grow(spaces, version, process, miss);
        index = version->mappings.count;
        append(spaces, version, address, code);
    }
    version->used_at = miss->header.time;
    *installed = version;
    return index;
}

static void put_in_cache(struct spaces *spaces, uint64_t hash, int mapping, uint32_t rule)
{
    PUBLISH(spaces->maps->rule_cache[hash % spaces->maps->sizes.cache_entries],
            CACHE_ENTRY(hash, mapping, rule));
}

void spaces_cache_rule(struct spaces *spaces, const struct space_version *version, int mapping,
                       uint64_t address, uint32_t rule)
{
    put_in_cache(spaces, cache_hash(version->number, address), mapping, rule);
}

void spaces_approve(struct spaces *spaces, const struct space_version *version, uint64_t address)
{
    put_in_cache(spaces, cache_hash(APPROVALS(version->number), address), 0, RULE_MISSING);
}

void spaces_note_other_stack(struct spaces *spaces, pid_t pid, pid_t tid, uint64_t address)
{
    const struct space_version *version = table_get_pointer(&spaces->by_pid, pid);
    if (version)
        spaces->maps->spaces[version->index].other_stacks[(uint32_t)tid % OTHER_STACKS] = address;
}

const struct space_version *spaces_find(struct spaces *spaces, uint64_t number, int64_t time)
{
    struct space_version *version = table_get_pointer(&spaces->by_number, number);
    if (version)
        version->used_at = time;
    return version;
}

void spaces_withdraw_range(struct spaces *spaces, pid_t pid, uint64_t start, uint64_t end)
{
    struct space_version *version = table_get_pointer(&spaces->by_pid, pid);
    if (!version)
        return;
    vector_for_each(mapping, &version->mappings)
        if (mapping->start < end && start < mapping->end)
            return withdraw(spaces, version);
}

void spaces_prune(struct spaces *spaces, int64_t horizon)
{
    AUTO_VECTOR u64_vector numbers = {0};
    table_for_each(entry, &spaces->by_number)
        if (((struct space_version *)entry->pointer)->withdrawn_at < horizon)
            vector_push(&numbers, entry->key);
    vector_for_each(number, &numbers) {
        destroy_version(table_get_pointer(&spaces->by_number, *number));
        table_remove(&spaces->by_number, *number);
    }
}
