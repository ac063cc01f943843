#include "capture/stacks/builder.h"

#include "base/clock.h"

enum {
    HEAVY_BYTES = 16 << 20
};

static void begin(struct builder *builder, bool is_timed, int64_t time)
{
    builder->recording = recording_create();
    builder->recording->is_timed = is_timed;
    builder->recording->start = time;
    builder->serial++;
}

static void forget_indexes(struct builder *builder)
{
    interner_deinit(&builder->mapping_keys);
    interner_deinit(&builder->label_keys);
    vector_deinit(&builder->label_sets);
    table_deinit(&builder->processes);
    table_deinit(&builder->binaries);
}

void builder_init(struct builder *builder, bool is_timed)
{
    *builder = (struct builder){0};
    begin(builder, is_timed, 0);
}

void builder_deinit(struct builder *builder)
{
    forget_indexes(builder);
    recording_destroy(builder->recording);
    accounts_deinit(&builder->accounts);
    cgroups_deinit(&builder->cgroups);
    vector_deinit(&builder->frames);
}

struct recording *builder_take(struct builder *builder, int64_t time)
{
    struct recording *taken = builder->recording;
    taken->end = time;
    accounts_settle(&builder->accounts, taken);
    forget_indexes(builder);
    begin(builder, taken->is_timed, time);
    return taken;
}

bool builder_is_heavy(const struct builder *builder, size_t binary_limit)
{
    const struct recording *recording = builder->recording;
    size_t bytes = recording->stacks.stored_bytes + recording->label_sets.stored_bytes +
                   2 * (recording->frames.stored_bytes + recording->samples.stored_bytes);
    return builder->binaries.count >= binary_limit || bytes > HEAVY_BYTES;
}

static uint32_t add_process(struct builder *builder, struct roots *roots, struct process *process)
{
    struct recording *recording = builder->recording;
    if (!TAKE(process->has_owner, true)) {
        char program[PATH_MAX];
        pid_t task = process->until == FOREVER ? procfs_find_live_thread(process->pid, program) : 0;
        /* With nobody known to own it, only root's files are trusted. */
        process->status.inner_pid = process->pid;
        if (task && procfs_read_status(task, &process->status) == 0)
            process->root = root_retain(roots_find(roots, task));
        process->start_time =
            task ? procfs_start_time(process->pid) : process->since + recording->unix_offset;
    }
    struct table_entry *entry = table_insert(&builder->processes, process->serial);
    if (!entry->value) {
        vector_push(&recording->processes,
                    {process->pid, process->status.inner_pid, process->status.user,
                     process->start_time, root_retain(process->root), 0});
        entry->value = recording->processes.count;
    }
    if (process->jitdump_path)
        recording->processes.items[entry->value - 1].jitdump_path =
            interner_add_text(&recording->strings, process->jitdump_path);
    return entry->value - 1;
}

static uint32_t add_mapping(struct builder *builder, struct roots *roots, struct process *process,
                            const struct code *code)
{
    struct recording *recording = builder->recording;
    const struct mapping *mapping = &code->mapping;
    struct binary *binary = code->file ? code->file->unwind->binary : NULL;
    uint32_t owner = code->is_generated ? add_process(builder, roots, process) : 0;
    uint64_t what = binary ? binary->id
                    : code->is_generated
                        ? owner
                        : interner_add_text(&recording->strings, mapping->file->path);
    uint64_t key[] = {mapping->start, mapping->end, mapping->offset,
                      what << 2 | code->is_generated << 1 | !binary};
    uint32_t index = interner_add(&builder->mapping_keys, key, sizeof(key));
    if (index < recording->mappings.count)
        return index;
    vector_push(
        &recording->mappings,
        {
            .start = mapping->start,
            .end = mapping->end,
            .file_offset = mapping->offset,
            .path = mapping->file ? interner_add_text(&recording->strings, mapping->file->path) : 0,
            .is_main = mapping->file && mapping->file->is_program,
            .is_generated = code->is_generated,
            .process = owner,
            .binary = binary_retain(binary),
            .bias = code->bias,
        });
    if (binary)
        table_insert(&builder->binaries, binary->id);
    return index;
}

void builder_add_user_frame(struct builder *builder, struct roots *roots, struct process *process,
                            const struct code *code, uint64_t address)
{
    uint32_t mapping = code ? add_mapping(builder, roots, process, code) : RECORDED_UNMAPPED;
    builder_add_known_frame(builder, recording_add_frame(builder->recording, mapping, address),
                            code && code->is_generated);
}

void builder_add_known_frame(struct builder *builder, uint32_t id, bool is_generated)
{
    builder->has_generated_code |= is_generated;
    vector_push(&builder->frames, id);
}

void builder_add_kernel_frame(struct builder *builder, uint64_t address)
{
    vector_push(&builder->frames,
                recording_add_frame(builder->recording, RECORDED_KERNEL, address));
}

static void add_note(struct builder *builder, const char *note)
{
    struct recording *recording = builder->recording;
    vector_push(&builder->frames,
                recording_add_frame(recording, RECORDED_NOTE,
                                    interner_add_text(&recording->strings, note)));
}

struct recorded_stack builder_end_stack(struct builder *builder, enum stack_end end)
{
    if (end != STACK_WHOLE) {
        char note[96];
        snprintf(note, sizeof(note), INCOMPLETE_PREFIX "%s]", stack_end_reason(end));
        add_note(builder, note);
    }
    size_t size = TAKE(builder->frames.count, 0) * sizeof(*builder->frames.items);
    return (struct recorded_stack){
        interner_add(&builder->recording->stacks, builder->frames.items, size), end,
        TAKE(builder->has_generated_code, false)};
}

struct recorded_stack builder_note_stack(struct builder *builder, const char *note)
{
    add_note(builder, note);
    return builder_end_stack(builder, STACK_WHOLE);
}
