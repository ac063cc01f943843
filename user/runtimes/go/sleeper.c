#include "runtimes/go/sleeper.h"

#include <sys/param.h>

enum {
    ARM64_G_REGISTER = 28
};

struct sleeper {
    struct snapshot *snapshot;
    struct go_process process;
    uint64_t g0;
    uint64_t goroutine;
    byte_vector *labels;
    unsigned label_count;
};

/* 0 if it cannot be read. */
static uint64_t word_at(const struct sleeper *sleeper, uint64_t base, uint64_t offset)
{
    uint64_t word;
    return base && snapshot_read(sleeper->snapshot, base + offset, &word) ? word : 0;
}

static bool find_thread(struct sleeper *sleeper, struct loaded_binary binary,
                        const struct miss_record *miss)
{
    const struct go_process *process = &sleeper->process;
    sleeper->process = go_process_of(binary);
    if (!process->layout.m_goroutine)
        return false;
    uint64_t offset = process->tls_offset + word_at(sleeper, process->tls_offset_address, 0);
    uint64_t g = word_at(sleeper, miss->thread_pointer, offset);
    /* On arm64 only programs with cgo fill the slot. x86-64 has no register of this number. */
    if (!g)
        position_get(&miss->position, ARM64_G_REGISTER, &g);
    uint64_t m = word_at(sleeper, g, GO_G_M);
    sleeper->g0 = word_at(sleeper, m, GO_M_G0);
    sleeper->goroutine = word_at(sleeper, m, process->layout.m_goroutine);
    return m && word_at(sleeper, sleeper->g0, GO_G_M) == m;
}

void go_sleeper_read(struct loaded_binary binary, const struct miss_record *miss,
                     struct snapshot *snapshot, struct walk_position *position)
{
    struct go_position *state = &position->runtimes.go;
    struct sleeper sleeper = {.snapshot = snapshot};
    if (state->is_known || !find_thread(&sleeper, binary, miss))
        return;
    state->system_sp = word_at(&sleeper, sleeper.g0, GO_G_SAVED_SP);
    state->stack_low = word_at(&sleeper, sleeper.goroutine, GO_G_STACK_LOW);
    state->stack_high = word_at(&sleeper, sleeper.goroutine, GO_G_STACK_HIGH);
    state->saved_sp = word_at(&sleeper, sleeper.goroutine, GO_G_SAVED_SP);
    state->saved_pc = word_at(&sleeper, sleeper.goroutine, GO_G_SAVED_PC);
    state->saved_link = word_at(&sleeper, sleeper.goroutine, sleeper.process.layout.g_saved_link);
    state->is_known = !snapshot->is_outdated;
}

static bool append_string(struct sleeper *sleeper, uint64_t address, uint64_t limit)
{
    uint64_t data = word_at(sleeper, address, offsetof(struct go_string, data));
    uint64_t length = word_at(sleeper, address, offsetof(struct go_string, length));
    for (uint64_t i = 0; i < MIN(length, limit); i++) {
        uint64_t word;
        if (!snapshot_read(sleeper->snapshot, (data + i) & ~7ULL, &word))
            return false;
        uint8_t byte = word >> (data + i) % 8 * 8;
        if (!byte)
            break;
        vector_push(sleeper->labels, byte);
    }
    vector_push(sleeper->labels, '\0');
    return true;
}

static void append_label(struct sleeper *sleeper, uint64_t key, uint64_t value)
{
    size_t used = sleeper->labels->count;
    if (sleeper->label_count < GO_MAX_LABELS && append_string(sleeper, key, GO_MAX_LABEL_KEY) &&
        append_string(sleeper, value, GO_MAX_LABEL_VALUE))
        sleeper->label_count++;
    else
        sleeper->labels->count = used;
}

static void append_bucket(struct sleeper *sleeper, uint64_t bucket)
{
    uint64_t hashes = word_at(sleeper, bucket, offsetof(struct go_bucket, hashes));
    for (uint64_t at = bucket; hashes; hashes >>= 8, at += sizeof(struct go_string))
        if ((hashes & 0xff) >= GO_FIRST_LIVE_HASH)
            append_label(sleeper, at + offsetof(struct go_bucket, keys),
                         at + offsetof(struct go_bucket, values));
}

static void append_map(struct sleeper *sleeper, uint64_t address)
{
    uint64_t words[] = {0, word_at(sleeper, address, 8), word_at(sleeper, address, 16)};
    struct go_map map;
    memcpy(&map, words, sizeof(map));
    uint64_t count = map.buckets ? MIN(1ULL << (map.bucket_count_log & 31), GO_MAX_BUCKETS) : 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bucket = map.buckets + i * sizeof(struct go_bucket);
        for (int chained = 0; chained < GO_MAX_CHAINED_BUCKETS; chained++) {
            append_bucket(sleeper, bucket);
            bucket = word_at(sleeper, bucket, offsetof(struct go_bucket, overflow));
        }
    }
}

static void append_slice(struct sleeper *sleeper, uint64_t address)
{
    uint64_t key = word_at(sleeper, address, offsetof(struct go_string, data));
    uint64_t length = word_at(sleeper, address, offsetof(struct go_string, length));
    for (uint64_t i = 0; i < MIN(length, GO_MAX_LABELS); i++, key += 2 * sizeof(struct go_string))
        append_label(sleeper, key, key + sizeof(struct go_string));
}

void go_sleeper_labels(struct loaded_binary binary, const struct miss_record *miss,
                       struct snapshot *snapshot, byte_vector *labels)
{
    struct sleeper sleeper = {.snapshot = snapshot, .labels = labels};
    if (!find_thread(&sleeper, binary, miss))
        return;
    const struct go_layout *layout = &sleeper.process.layout;
    uint64_t set = word_at(&sleeper, sleeper.goroutine, layout->g_labels);
    if (layout->label_format == GO_LABELS_MAP)
        append_map(&sleeper, word_at(&sleeper, set, 0));
    else if (layout->label_format == GO_LABELS_SLICE)
        append_slice(&sleeper, set);
}
