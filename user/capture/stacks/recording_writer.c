#include "capture/stacks/recording_writer.h"

#include <sys/param.h>

enum {
    HEAVY_BYTES = 16 << 20
};

static void begin(struct recording_writer *writer, size_t value_count, bool is_timed, int64_t time)
{
    writer->recording = recording_create(value_count);
    writer->recording->is_timed = is_timed;
    writer->recording->start = time;
    writer->serial++;
}

static void forget_indexes(struct recording_writer *writer)
{
    interner_deinit(&writer->mapping_keys);
    interner_deinit(&writer->label_keys);
    vector_deinit(&writer->label_sets);
    table_deinit(&writer->processes);
    table_deinit(&writer->files);
    range_index_deinit(&writer->kernel_symbols);
}

void recording_writer_init(struct recording_writer *writer, size_t value_count, bool is_timed)
{
    *writer = (struct recording_writer){0};
    begin(writer, value_count, is_timed, 0);
}

void recording_writer_deinit(struct recording_writer *writer)
{
    forget_indexes(writer);
    recording_destroy(writer->recording);
    vector_deinit(&writer->label_key);
    cgroups_deinit(&writer->cgroups);
    vector_deinit(&writer->frames);
}

struct recording *recording_writer_take(struct recording_writer *writer, int64_t time)
{
    struct recording *taken = writer->recording;
    taken->end = time;
    forget_indexes(writer);
    begin(writer, taken->value_count, taken->is_timed, time);
    return taken;
}

bool recording_writer_is_heavy(const struct recording_writer *writer)
{
    const struct recording *recording = writer->recording;
    size_t bytes = recording->stacks.stored_bytes + recording->label_sets.stored_bytes +
                   recording->strings.stored_bytes + recording->calls.stored_bytes +
                   2 * (recording->frames.stored_bytes + recording->samples.stored_bytes);
    return writer->files.count > writer->file_limit + writer->file_limit / 4 || bytes > HEAVY_BYTES;
}

static uint32_t add_process(struct recording_writer *writer, struct process *process)
{
    struct recording *recording = writer->recording;
    process_read_owner(process);
    struct table_entry *entry = table_insert(&writer->processes, process->serial);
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

/* However slow naming is, descriptors do not pile up. */
static struct target_file *hold_file(struct recording_writer *writer, struct target_file *file)
{
    if (!file || file->envelope < 0)
        return target_file_retain(file);
    if (writer->files.count >= 2 * writer->file_limit &&
        !table_find(&writer->files, (uintptr_t)file))
        return target_file_create_closed(file);
    table_insert(&writer->files, (uintptr_t)file);
    return target_file_retain(file);
}

static uint32_t add_mapping(struct recording_writer *writer, struct process *process,
                            const struct code *code)
{
    struct recording *recording = writer->recording;
    const struct mapping *mapping = &code->mapping;
    struct target_file *file = code_has_file(code) ? code->file->target : NULL;
    bool was_stalled = code->problem == STACK_FILE_STALLED || code->problem == STACK_WAITS_FOR_FILE;
    uint32_t owner = code->is_generated ? add_process(writer, process) : 0;
    /* One file stands for its copies, which have paths of their own. */
    uint32_t path = mapping->file ? interner_add_text(&recording->strings, mapping->file->path) : 0;
    uint64_t what = file ? file->id : owner;
    uint64_t key[] = {mapping->start, mapping->end, mapping->offset, path,
                      what << 4 | code->is_unread << 3 | was_stalled << 2 |
                          code->is_generated << 1 | !file};
    uint32_t index = interner_add(&writer->mapping_keys, key, sizeof(key));
    if (index < recording->mappings.count)
        return index;
    vector_push(&recording->mappings, {
                                          .start = mapping->start,
                                          .end = mapping->end,
                                          .file_offset = mapping->offset,
                                          .path = path,
                                          .is_main = mapping->file && mapping->file->is_program,
                                          .is_generated = code->is_generated,
                                          .is_unread = code->is_unread,
                                          .process = owner,
                                          .file = hold_file(writer, file),
                                          .was_stalled = was_stalled,
                                          .bias = code->bias,
                                      });
    return index;
}

void recording_writer_add_user_frame(struct recording_writer *writer, struct process *process,
                                     const struct code *code, uint64_t address)
{
    struct recorded_frame frame = {RECORDED_UNMAPPED, .id = address};
    if (code)
        frame = (struct recorded_frame){RECORDED_NATIVE, add_mapping(writer, process, code),
                                        .id = address};
    recording_writer_add_known_frame(writer, recording_add_frame(writer->recording, frame),
                                     code && code->is_generated);
}

uint32_t recording_writer_describe_frame(struct recording_writer *writer, const char *mapping,
                                         const struct symbol_frame *calls, size_t count,
                                         uint64_t detail)
{
    struct recording *recording = writer->recording;
    AUTO_VECTOR VECTOR(struct recorded_call) recorded = {0};
    for (size_t i = 0; i < count; i++)
        vector_push(&recorded, {interner_add_text(&recording->strings, calls[i].name),
                                interner_add_text(&recording->strings, calls[i].file),
                                calls[i].line, calls[i].start_line, calls[i].is_hidden});
    struct recorded_frame frame = {
        RECORDED_RUNTIME, interner_add_text(&recording->strings, mapping), .detail = detail};
    frame.id = interner_add(&recording->calls, recorded.items, count * sizeof(*recorded.items));
    return recording_add_frame(recording, frame);
}

void recording_writer_add_known_frame(struct recording_writer *writer, uint32_t id,
                                      bool is_generated)
{
    writer->has_generated_code |= is_generated;
    vector_push(&writer->frames, id);
}

static void add_frame(struct recording_writer *writer, struct recorded_frame frame)
{
    vector_push(&writer->frames, recording_add_frame(writer->recording, frame));
}

static void add_note(struct recording_writer *writer, const char *note)
{
    uint32_t text = interner_add_text(&writer->recording->strings, note);
    add_frame(writer, (struct recorded_frame){RECORDED_NOTE, .id = text});
}

struct recorded_stack recording_writer_end_stack(struct recording_writer *writer,
                                                 enum stack_end end)
{
    if (end == STACK_WAITS_FOR_FILE) {
        writer->frames.count = 0;
        writer->has_generated_code = false;
    } else if (end != STACK_WHOLE) {
        char note[96];
        snprintf(note, sizeof(note), INCOMPLETE_PREFIX "%s]", stack_end_reason(end));
        add_note(writer, note);
    }
    size_t size = TAKE(writer->frames.count, 0) * sizeof(*writer->frames.items);
    return (struct recorded_stack){
        interner_add(&writer->recording->stacks, writer->frames.items, size), end,
        TAKE(writer->has_generated_code, false)};
}

struct recorded_stack recording_writer_add_note_stack(struct recording_writer *writer,
                                                      const char *note)
{
    add_note(writer, note);
    return recording_writer_end_stack(writer, STACK_WHOLE);
}

void recording_writer_note_kernel_symbol(struct recording_writer *writer,
                                         const struct mapping_report *code, int64_t time)
{
    struct recording *recording = writer->recording;
    range_index_add(&writer->kernel_symbols, code->start, code->end,
                    recording->kernel_symbols.count);
    vector_push(&recording->kernel_symbols,
                {code->start, code->end - code->start,
                 interner_add_text(&recording->strings, code->path), time});
    writer->kernel_changed_at = MAX(writer->kernel_changed_at, time);
}

/* The name of the last code to be loaded at the address before that time, or 0. */
static uint32_t kernel_symbol_at(struct recording_writer *writer, uint64_t address, int64_t time)
{
    struct recorded_kernel_symbol last = {0};
    range_index_for_each(range, &writer->kernel_symbols, address) {
        struct recorded_kernel_symbol symbol =
            writer->recording->kernel_symbols.items[range->value];
        if (symbol.time <= time && symbol.time >= last.time)
            last = symbol;
    }
    return last.name;
}

struct recorded_stack recording_writer_add_kernel_stack(struct recording_writer *writer,
                                                        const struct raw_sample *sample)
{
    int64_t time = sample->record->header.time;
    struct known_stack *known = time >= writer->kernel_changed_at ? sample->kernel.known : NULL;
    if (known && known->recording == writer->serial &&
        known->resolved_at >= writer->kernel_changed_at)
        return known->recorded;
    for (size_t i = 0; i < sample->kernel.count; i++) {
        bool is_exact = i == 0 && sample->record->is_kernel_leaf_exact;
        uint64_t address = sample->kernel.addresses[i] - !is_exact;
        add_frame(writer,
                  (struct recorded_frame){RECORDED_KERNEL, kernel_symbol_at(writer, address, time),
                                          .id = address});
    }
    struct recorded_stack stack = recording_writer_end_stack(writer, STACK_WHOLE);
    if (known) {
        known->recorded = stack;
        known->recording = writer->serial;
        known->resolved_at = time;
    }
    return stack;
}
