#include "capture/stacks/generated_code.h"

#include <errno.h>

#include "base/hash.h"

enum {
    /* A runtime with a compiler in it is large, which spares opening all of a process's files. */
    SMALLEST_RUNTIME_CODE = 1 << 20,
    MOST_SEARCHED_FILES = 64,
};

/* A process that has run generated code. */
struct generating_process {
    pid_t pid;
    uint64_t searched_files;           /* a hash of those in which there was no runtime */
    const struct generator *generator; /* or NULL */
    enum runtime_id runtime;
    struct runtime_binaries facts;
    uint64_t bias;

    void *instance; /* NULL until it is open */
    bool is_refused;
    int64_t tried_at;
    struct target_memory memory;
    struct allowance time;
    struct generated_names names;
};

static void destroy(struct generating_process *generating)
{
    if (generating->instance)
        generating->generator->close(generating->instance);
    generated_names_deinit(&generating->names);
    free(generating);
}

void generated_code_deinit(struct generated_code *code)
{
    table_for_each(entry, &code->by_process)
        destroy(entry->pointer);
    table_deinit(&code->by_process);
    interner_deinit(&code->advice);
}

void generated_code_prune(struct generated_code *code, const struct processes *processes)
{
    AUTO_VECTOR u64_vector gone = {0};
    table_for_each(entry, &code->by_process) {
        const struct generating_process *generating = entry->pointer;
        const struct process *process = table_get_pointer(&processes->latest, generating->pid);
        while (process && process->serial != entry->key)
            process = process->earlier;
        if (!process)
            vector_push(&gone, entry->key);
    }
    vector_for_each(serial, &gone) {
        destroy(table_get_pointer(&code->by_process, *serial));
        table_remove(&code->by_process, *serial);
    }
}

/* Either the first thread or the sampled one may have exited. After an exec, neither will do. */
static void connect_memory(struct generated_stack *stack)
{
    const struct sample_record *record = stack->sample->record;
    bool is_there = stack->process->until == FOREVER;
    stack->generating->memory = (struct target_memory){
        .reader = stack->code->reader,
        .task = is_there ? record->pid : 0,
        .copied = &stack->sample->snapshot,
        .spare_task = is_there ? record->tid : 0,
        .time = &stack->generating->time,
    };
}

struct generated_stack generated_stack_begin(struct generated_code *code, struct process *process,
                                             struct raw_sample *sample,
                                             struct recording_writer *writer)
{
    struct generated_stack stack = {code, process, sample, .writer = writer};
    if (process && (stack.generating = table_get_pointer(&code->by_process, process->serial)))
        connect_memory(&stack);
    return stack;
}

static const struct space_version *find_space(const struct generated_stack *stack)
{
    const struct space_version *version =
        table_get_pointer(&stack->code->spaces->by_pid, stack->process->pid);
    return version && version->process == stack->process->serial ? version : NULL;
}

static void attach(const struct generated_stack *stack)
{
    const struct generating_process *generating = stack->generating;
    const struct space_version *version = find_space(stack);
    if (!version)
        return;
    struct runtime_processes *told = &stack->code->spaces->maps->spaces[version->index].runtimes;
    if (told->attached >> generating->runtime & 1)
        return;
    generating->generator->describe(generating->instance, told);
    PUBLISH(told->attached, told->attached | 1ULL << generating->runtime);
}

void generated_stack_end(struct generated_stack *stack)
{
    struct generating_process *generating = stack->generating;
    if (!generating)
        return;
    if (generating->instance && stack->sample->miss)
        attach(stack);
    if (generating->instance && generating->generator->name_thread)
        stack->sample->thread_name = generated_names_find_thread(
            &generating->names, generating->generator, generating->instance, stack->sample->record);
    target_memory_deinit(&generating->memory);
}

static void note_binary(struct generating_process *generating, const struct runtime_binaries *facts,
                        uint64_t bias)
{
    runtime_for_each(id, facts->present & ALL_GENERATORS) {
        generating->generator = generators[id];
        generating->runtime = id;
        generating->facts = *facts;
        generating->bias = bias;
    }
}

/* Generated code does not say whose it is, and the stack may not get as far as the runtime's. */
static enum stack_end search_files(struct generated_stack *stack, struct awaited_job *awaited)
{
    struct generating_process *generating = stack->generating;
    AUTO_VECTOR u64_vector starts = {0};
    vector_for_each(mapping, &stack->process->mappings.current)
        if (mapping->file && mapping->end - mapping->start >= SMALLEST_RUNTIME_CODE &&
            starts.count < MOST_SEARCHED_FILES)
            vector_push(&starts, mapping->start);
    uint64_t files = hash_bytes(starts.items, starts.count * sizeof(*starts.items));
    if (files == generating->searched_files)
        return STACK_GOES_ON;
    enum stack_end end = STACK_GOES_ON;
    struct code largest = {0};
    vector_for_each(start, &starts) {
        struct code code;
        if (!code_files_find_code(stack->code->files, stack->process, *start,
                                  stack->sample->record->header.time, &code, awaited))
            files = 0;
        else if (code.problem == STACK_WAITS_FOR_FILE)
            end = code.problem;
        else if (code_has_file(&code) && (code.file->layout.runtimes.present & ALL_GENERATORS) &&
                 code.mapping.end - code.mapping.start >
                     largest.mapping.end - largest.mapping.start)
            largest = code;
    }
    /* A runtime may map part of its binary a second time, and its data does not go with that. */
    if (largest.file)
        note_binary(generating, &largest.file->layout.runtimes, largest.bias);
    if (end == STACK_GOES_ON)
        generating->searched_files = files;
    return generating->generator ? STACK_GOES_ON : end;
}

static void open_runtime(struct generated_stack *stack)
{
    struct generating_process *generating = stack->generating;
    /* It had not started after this sample, so not at the sample either. */
    if ((int64_t)stack->sample->record->header.time < generating->tried_at)
        return;
    generating->tried_at = clock_read(CLOCK_MONOTONIC);
    struct error advice;
    int result =
        generating->generator->open((struct loaded_binary){&generating->facts, generating->bias},
                                    &generating->memory, &generating->instance, &advice);
    generating->is_refused = result < 0 && result != -EAGAIN;
    uint32_t given = interner_count(&stack->code->advice);
    if (generating->is_refused && interner_add_text(&stack->code->advice, advice.message) == given)
        log_warning("process %d: %s", generating->pid, advice.message);
}

static enum stack_end find_runtime(struct generated_stack *stack, const struct code_region *region,
                                   struct awaited_job *awaited)
{
    if (!stack->generating) {
        stack->generating = must_calloc(1, sizeof(*stack->generating));
        stack->generating->pid = stack->process->pid;
        table_insert(&stack->code->by_process, stack->process->serial)->pointer = stack->generating;
        connect_memory(stack);
    }
    struct generating_process *generating = stack->generating;
    if (!generating->generator && search_files(stack, awaited) == STACK_WAITS_FOR_FILE)
        return STACK_WAITS_FOR_FILE;
    if (!generating->generator && region->file)
        note_binary(generating, region->runtimes, region->bias);
    if (generating->generator && !generating->instance && !generating->is_refused)
        open_runtime(stack);
    return STACK_GOES_ON;
}

bool generated_stack_step(struct generated_stack *stack, const struct code_region *region,
                          struct walk_position *position, struct generated_step *step,
                          struct awaited_job *awaited, enum stack_end *end)
{
    bool is_sign = !region->file || (region->runtimes->present & ALL_GENERATORS);
    if (is_sign && !TAKE(stack->has_searched, true) &&
        find_runtime(stack, region, awaited) == STACK_WAITS_FOR_FILE) {
        *end = STACK_WAITS_FOR_FILE;
        return true;
    }
    const struct generating_process *generating = stack->generating;
    if (!generating || !generating->instance)
        return false;
    bool is_generated = !region->file || (is_sign && region->bias != generating->bias);
    if (!generating->generator->claims(generating->instance, position->address, is_generated))
        return false;
    /* The kernel has to know that no file is there, if the claim rests on that. */
    step->needs_mapping =
        !generating->generator->claims(generating->instance, position->address, false);
    *end =
        generating->generator->step(generating->instance, &stack->sample->snapshot, position, step);
    return true;
}

bool generated_stack_is_pending(const struct generated_stack *stack)
{
    const struct generating_process *generating = stack->generating;
    return generating && generating->generator && !generating->instance && !generating->is_refused;
}

static enum stack_end add_frame(struct generated_stack *stack, const struct generated_frame *frame)
{
    struct generating_process *generating = stack->generating;
    if (!generating || !generating->instance)
        return STACK_MAPPING_CHANGED;
    if (!stack->handover.wants_next && (frame->place & GENERATED_IS_OPTIONAL))
        return STACK_GOES_ON;
    enum stack_end end =
        generated_names_add_frame(&generating->names, generating->generator, generating->instance,
                                  frame, &stack->handover, stack->writer);
    if (end != STACK_CODE_GONE)
        return end;
    /* Its callers are still true. */
    AUTO_FREE char *mapping = must_format("[%s]", generating->generator->language);
    const struct symbol_frame unknown = {.name = "[unknown]", .file = ""};
    recording_writer_add_known_frame(
        stack->writer, recording_writer_describe_frame(stack->writer, mapping, &unknown, 1, 0),
        false);
    stack->has_gap = true;
    return STACK_GOES_ON;
}

enum stack_end generated_stack_add_words(struct generated_stack *stack, const uint64_t *words,
                                         size_t count)
{
    if (count < GENERATED_FRAME_WORDS)
        return STACK_NOT_CODE;
    return add_frame(stack,
                     &(struct generated_frame){GENERATED_PLACE(words[0]), words[1], words[2]});
}

enum stack_end generated_stack_add_step(struct generated_stack *stack,
                                        const struct generated_step *step)
{
    enum stack_end end = step->frame.place ? add_frame(stack, &step->frame) : STACK_GOES_ON;
    if (end == STACK_GOES_ON && step->caller.place)
        end = add_frame(stack, &step->caller);
    const struct space_version *version = step->rule_key ? find_space(stack) : NULL;
    if (version && end == STACK_GOES_ON)
        spaces_cache_rule(stack->code->spaces, version, 0, step->rule_key,
                          row_pool_add_rule(stack->code->rows, &step->rule));
    return end;
}

size_t generated_count_frames(const struct frame_list *words)
{
    size_t count = 0;
    for (size_t i = 0; i < words->count; count++)
        i += is_generated_word(words->addresses[i]) ? GENERATED_FRAME_WORDS : 1;
    return count;
}
