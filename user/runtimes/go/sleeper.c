#include "runtimes/go/sleeper.h"

#include "runtimes/go/labels.h"

enum {
    ARM64_G_REGISTER = 28
};

struct sleeper {
    struct snapshot *snapshot;
    struct go_process process;
    uint64_t g0;
    uint64_t goroutine;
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

void go_sleeper_labels(struct loaded_binary binary, const struct miss_record *miss,
                       struct snapshot *snapshot, byte_vector *labels)
{
    const struct go_layout *layout = &binary.facts->go.layout;
    vector_for_each(piece, &snapshot->pieces)
        if (piece->address == GO_GUESSED_LABELS(layout->g_labels, layout->label_format))
            vector_append(labels, piece->bytes.data, piece->bytes.size);
    struct sleeper sleeper = {.snapshot = snapshot};
    if (!snapshot->fetch || !find_thread(&sleeper, binary, miss))
        return;
    uint64_t set = word_at(&sleeper, sleeper.goroutine, layout->g_labels);
    go_labels_read(snapshot, layout->label_format, set, labels);
}
