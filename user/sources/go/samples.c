#include "sources/go/samples.h"

#include "runtimes/go/labels.h"

static uint32_t add_mapping(struct go_target *target, const struct go_module *module)
{
    struct recording *recording = target->run->writer.recording;
    struct table_entry *entry = table_insert(&target->mappings, module->start);
    if (!entry->value) {
        struct target_file *file = module->file->target;
        vector_push(&recording->mappings,
                    {
                        .start = module->start,
                        .end = module->end,
                        .file_offset = module->offset,
                        .path = interner_add_text(&recording->strings, file->path),
                        .is_main = module->is_program,
                        .file = target_file_retain(file),
                        .bias = module->bias,
                    });
        entry->value = recording->mappings.count;
    }
    return entry->value - 1;
}

static uint32_t add_stack(struct go_target *target, const struct go_stack *stack)
{
    struct recording_writer *writer = &target->run->writer;
    vector_for_each(address, &stack->addresses) {
        const struct go_module *module = go_program_module(&target->process, *address);
        struct recorded_frame frame = {module ? RECORDED_NATIVE : RECORDED_UNMAPPED,
                                       module ? add_mapping(target, module) : 0, .id = *address};
        recording_writer_add_known_frame(writer, recording_add_frame(writer->recording, frame),
                                         false);
    }
    return recording_writer_end_stack(writer, stack->end).id;
}

void go_target_add_sample(struct go_target *target, struct go_sample sample, const int64_t *values)
{
    struct observer_run *run = target->run;
    struct recording *recording = run->writer.recording;
    struct recorded_sample recorded = {
        .kernel_stack = recording_writer_end_stack(&run->writer, STACK_WHOLE).id,
        .labels = observed_process_add_labels(&target->who, recording, sample.labels,
                                              sample.label_count, sample.program_labels, "go_"),
    };
    recorded.user_stack = add_stack(target, sample.stack);
    recording_add_sample(recording, recorded, values);
    run->stats.samples += sample.weight;
    run->stats.by_end[sample.stack->end] += sample.weight;
}

/* How it ends is kept after its addresses. */
uint32_t go_stack_set_add(struct go_stack_set *set, struct go_stack *stack)
{
    vector_push(&stack->addresses, stack->end);
    return interner_add(&set->stacks, stack->addresses.items,
                        stack->addresses.count-- * sizeof(uint64_t));
}

void go_stack_set_get(const struct go_stack_set *set, uint32_t id, struct go_stack *stack)
{
    stack->addresses.count = 0;
    vector_append(&stack->addresses, interner_data(&set->stacks, id),
                  interner_size(&set->stacks, id) / sizeof(uint64_t));
    stack->end = stack->addresses.items[--stack->addresses.count];
}

void go_label_sets_deinit(struct go_label_sets *sets)
{
    interner_deinit(&sets->sets);
    table_deinit(&sets->by_address);
}

struct label_memory {
    const struct remote_memory *memory;
    uint8_t bytes[256];
};

/* Keeps one small piece at a time, as a set of labels is scattered over the heap. */
static bool fetch(struct snapshot *snapshot, uint64_t address)
{
    struct label_memory *labels = snapshot->fetch_context;
    uint64_t start = address - address % sizeof(labels->bytes);
    snapshot->pieces.count = snapshot->last_used = 0;
    if (!remote_read(labels->memory, start, labels->bytes, sizeof(labels->bytes)))
        return false;
    vector_push(&snapshot->pieces, {start, {labels->bytes, sizeof(labels->bytes)}});
    return true;
}

uint32_t go_label_sets_add(struct go_label_sets *sets, struct go_program *process,
                           const struct goroutine *goroutine)
{
    const struct table_entry *known = table_find(&sets->by_address, goroutine->labels);
    if (known)
        return known->value;
    struct label_memory memory = {.memory = &process->memory};
    struct snapshot snapshot = {.fetch = fetch, .fetch_context = &memory};
    AUTO_VECTOR byte_vector labels = {0};
    vector_reserve(&labels, 1);
    go_labels_read(&snapshot, process->internals->layout.label_format, goroutine->labels, &labels);
    vector_deinit(&snapshot.pieces);
    uint32_t id = interner_add(&sets->sets, labels.items, labels.count);
    table_insert(&sets->by_address, goroutine->labels)->value = id;
    return id;
}
