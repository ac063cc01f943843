#include "capture/interpreters/interpreted_stacks.h"

#include <elf.h>

#include "base/allowance.h"
#include "base/hash.h"
#include "base/log.h"

#define NATIVE_GAP "[native frames missing]"
#define UNREAD_FUNCTION "[function could not be read]"
/* A program may rename a thread. */
#define THREAD_NAME_LIFE SECOND

enum {
    /* What a process may have read and kept for it, in bytes. A real one needs it only at first. */
    BYTES_AT_ONCE = 8 << 20,
    BYTES_PER_MILLISECOND = 2048,
    COST_OF_AN_ATTEMPT = 256,
    MOST_ENTRIES = 16384,
};

struct process_allowances {
    struct allowance bytes;
    struct allowance time;
};

struct named_thread {
    int64_t read_at;
    char name[128];
};

static void clear(struct table *table)
{
    table_for_each(entry, table)
        free(entry->pointer);
    table_deinit(table);
}

static void *entry_of(struct table *table, uint64_t key, size_t size)
{
    if (table->count >= MOST_ENTRIES)
        clear(table);
    struct table_entry *entry = table_insert(table, key);
    return entry->pointer ?: (entry->pointer = must_calloc(1, size));
}

void interpreted_stacks_deinit(struct interpreted_stacks *stacks)
{
    function_cache_deinit(&stacks->functions);
    clear(&stacks->allowances);
    clear(&stacks->threads);
    table_deinit(&stacks->advised);
    free(TAKE(stacks->chain, NULL));
    vector_deinit(&stacks->interpreted);
    vector_deinit(&stacks->native);
}

void interpreted_stacks_begin(struct interpreted_stacks *stacks, struct process *process,
                              struct raw_sample *sample)
{
    stacks->process = process;
    stacks->sample = sample;
    stacks->interpreter = NULL;
    stacks->interpreted.count = stacks->native.count = 0;
    stacks->has_unread_function = stacks->has_loop = stacks->has_walked = false;
}

static struct process_allowances *allowances_of(struct interpreted_stacks *stacks)
{
    return entry_of(&stacks->allowances, stacks->process->serial,
                    sizeof(struct process_allowances));
}

static struct allowance *allowance_of(struct interpreted_stacks *stacks)
{
    return &allowances_of(stacks)->bytes;
}

static bool remains(struct allowance *allowance)
{
    return allowance_remains(allowance, BYTES_AT_ONCE, BYTES_PER_MILLISECOND);
}

static struct chain *prepare_chain(struct interpreted_stacks *stacks, const struct code *code,
                                   struct target_memory *memory)
{
    struct chain *chain = stacks->chain ?: (stacks->chain = must_calloc(1, sizeof(*chain)));
    memset(chain, 0, offsetof(struct chain, words));
    chain->interpreter =
        (struct loaded_interpreter){code->bias, code->file->layout.runtimes.interpreter};
    chain->memory = memory;
    return chain;
}

static uint32_t note(struct interpreted_stacks *stacks, const char *text)
{
    struct recording *recording = stacks->writer->recording;
    return recording_add_frame(
        recording,
        (struct recorded_frame){RECORDED_NOTE, .id = interner_add_text(&recording->strings, text)});
}

/* Many functions may share one huge table, which is fetched once and decoded for each. */
static size_t cost_of_reading(const struct target_memory *memory)
{
    return MAX(memory->pages.count * TARGET_PAGE_SIZE, memory->bytes_read);
}

static void name_frames(struct interpreted_stacks *stacks, const struct chain_frame *frames)
{
    struct target_memory *memory = stacks->chain->memory;
    struct process_allowances *allowances = allowances_of(stacks);
    struct allowance *allowance = &allowances->bytes;
    /* A name may be a constant of the interpreter's, on a page that a child has not touched. */
    memory->time = &allowances->time;
    stacks->leaf = stacks->summary.frame_count ? *frames : (struct chain_frame){0};
    for (size_t i = 0; i < stacks->summary.frame_count; i++) {
        struct function_source source = {stacks->interpreter, stacks->chain,
                                         stacks->process->serial, remains(allowance), 0};
        size_t read_before = cost_of_reading(memory);
        uint32_t id = NO_FRAME;
        if (frames[i].object &&
            !function_cache_frame(&stacks->functions, &source, &frames[i], stacks->writer, &id)) {
            id = note(stacks, UNREAD_FUNCTION);
            stacks->has_unread_function = true;
            source.bytes_kept += source.may_read ? COST_OF_AN_ATTEMPT : 0;
        }
        allowance->left -= source.bytes_kept + cost_of_reading(memory) - read_before;
        vector_push(&stacks->interpreted, {id, frames[i].anchor});
    }
}

/* It is read through the thread itself, so nothing is read once another may have its place. */
static const char *name_thread(struct interpreted_stacks *stacks, const struct code *code)
{
    const struct sample_record *record = stacks->sample->record;
    uint64_t key = hash_combine(hash_combine(stacks->process->serial << 32, record->tid),
                                stacks->summary.thread);
    struct named_thread *thread = entry_of(&stacks->threads, key, sizeof(*thread));
    struct allowance *allowance = allowance_of(stacks);
    if ((int64_t)record->header.time - thread->read_at > THREAD_NAME_LIFE && remains(allowance)) {
        AUTO_TARGET_MEMORY struct target_memory memory = {.reader = stacks->reader,
                                                          .task = record->tid};
        AUTO_FREE char *name = stacks->interpreter->read_thread_name(
            prepare_chain(stacks, code, &memory), stacks->summary.thread);
        if (name)
            snprintf(thread->name, sizeof(thread->name), "%s", name);
        thread->read_at = record->header.time;
        allowance->left -= memory.pages.count * COST_OF_AN_ATTEMPT;
    }
    return *thread->name ? thread->name : NULL;
}

static void add_labels(struct interpreted_stacks *stacks, const struct code *code)
{
    const struct interpreter *interpreter = stacks->interpreter;
    struct raw_sample *sample = stacks->sample;
    sample->state_key = interpreter->state_key;
    sample->state = interpreter->states[stacks->summary.state % ARRAY_COUNT(interpreter->states)];
    if (interpreter->read_thread_name && stacks->summary.thread)
        sample->thread_name = name_thread(stacks, code);
}

static const struct interpreter *supported_in(const struct code *code)
{
    const struct runtime_binaries *facts =
        code && code_has_file(code) ? &code->file->layout.runtimes : NULL;
    return facts && facts->interpreter.is_supported ? interpreter_in(facts) : NULL;
}

/* A forked child may be gone before its sample is read. Its parent has the same constants. */
static struct shared_constants constants_of_parent(const struct process *process,
                                                   const struct code *code)
{
    const struct binary_layout *layout = &code->file->layout;
    if (!process->is_fork || !layout->signature_address)
        return (struct shared_constants){0};
    struct shared_constants constants = {
        process->ancestors.pids[0], .signature_address = layout->signature_address + code->bias,
        .signature = layout->signature};
    vector_for_each(segment, &layout->segments) {
        uint64_t start = segment->address + code->bias;
        if (segment->flags & PF_W)
            break;
        constants.start = constants.start ?: start;
        constants.end = start + segment->file_size;
    }
    return constants;
}

void interpreted_stacks_name_chain(struct interpreted_stacks *stacks, const struct code *code)
{
    const struct raw_sample *sample = stacks->sample;
    const struct interpreter *interpreter = supported_in(code);
    /* BPF's idea of the process may have been out of date. */
    if (!interpreter || code->bias != sample->chain.summary->bias ||
        code->file->layout.runtimes.interpreter.runtime != sample->chain.summary->runtime)
        return;
    stacks->interpreter = interpreter;
    stacks->summary = *sample->chain.summary;
    AUTO_TARGET_MEMORY struct target_memory memory = {
        stacks->reader, sample->record->pid, .copied = &sample->snapshot,
        .constants = constants_of_parent(stacks->process, code)};
    prepare_chain(stacks, code, &memory);
    name_frames(stacks, sample->chain.frames);
    add_labels(stacks, code);
}

/* BPF never runs on a thread that stays asleep. What is read counts if it has still not woken. */
static void walk_sleeper(struct interpreted_stacks *stacks, const struct interpreter *interpreter,
                         const struct code *code)
{
    struct raw_sample *sample = stacks->sample;
    AUTO_TARGET_MEMORY struct target_memory memory = {.reader = stacks->reader,
                                                      .task = sample->record->tid};
    struct chain *chain = prepare_chain(stacks, code, &memory);
    chain->thread_pointer = sample->miss->thread_pointer;
    chain->arguments[0] = sample->miss->position.registers[REGISTER_FIRST_ARGUMENT];
    chain->arguments[1] = sample->miss->position.registers[REGISTER_SECOND_ARGUMENT];
    chain->summary = chain_summary_at_start(&chain->interpreter);
    enum chain_outcome outcome = CHAIN_GOES_ON;
    for (int i = 0; i < MAX_CHAIN_STEPS && outcome == CHAIN_GOES_ON; i++)
        outcome = interpreter->step_chain(chain);
    chain->summary.outcome = outcome;
    if (!sample->sleeper.is_still_asleep(&sample->sleeper))
        sample->snapshot.is_outdated = true;
    if (sample->snapshot.is_outdated || !chain->summary.frame_count)
        return;
    stacks->interpreter = interpreter;
    stacks->summary = chain->summary;
    name_frames(stacks, (const struct chain_frame *)chain->words);
    add_labels(stacks, code);
}

static void advise(struct interpreted_stacks *stacks, const struct code *code)
{
    const struct runtime_binaries *facts = &code->file->layout.runtimes;
    const struct interpreter *interpreter = interpreter_in(facts);
    if (!interpreter || !*facts->interpreter.release ||
        TAKE(table_insert(&stacks->advised, code->file->identity)->value, 1))
        return;
    log_warning("%s is %s %.*s, so only its native frames are shown; those of %s can be read",
                code->file->target->path, interpreter->title,
                (int)sizeof(facts->interpreter.release), facts->interpreter.release,
                interpreter->supported);
}

static enum native_role role_of(const struct code *code, uint64_t address)
{
    const struct interpreter_binary *binary = &code->file->layout.runtimes.interpreter;
    return is_in_loop(binary, address - code->bias) ? NATIVE_IN_LOOP : NATIVE_IN_INTERPRETER;
}

static bool may_call_jit(const struct code *code, uint64_t address, enum native_role role)
{
    const struct interpreter_binary *binary = &code->file->layout.runtimes.interpreter;
    return binary->jit_callers.end || is_in_range(&binary->jit_entry, address - code->bias) ||
           (binary->jit_entry.end && role == NATIVE_IN_LOOP);
}

/* The frames of a loop that only goes on with another's belong to that other. */
static void note_reentry(struct interpreted_stacks *stacks, const struct code *code,
                         uint64_t address)
{
    struct address_range reentry = code->file->layout.runtimes.interpreter.reentry;
    struct native_frame *callee =
        stacks->native.count ? &stacks->native.items[stacks->native.count - 1] : NULL;
    if (callee && callee->role == NATIVE_IN_LOOP && is_in_range(&reentry, address - code->bias))
        callee->role = NATIVE_IN_INTERPRETER;
}

void interpreted_stacks_note_native(struct interpreted_stacks *stacks, const struct code *code,
                                    uint64_t address, uint64_t sp)
{
    const struct interpreter *interpreter = supported_in(code);
    enum native_role role = interpreter ? role_of(code, address) : NATIVE_ELSEWHERE;
    if (!interpreter && code && code_has_file(code))
        advise(stacks, code);
    if (interpreter)
        note_reentry(stacks, code, address);
    stacks->has_loop |= role == NATIVE_IN_LOOP;
    if (role == NATIVE_IN_LOOP && stacks->sample->snapshot.fetch && !TAKE(stacks->has_walked, true))
        walk_sleeper(stacks, interpreter, code);
    /* Another interpreter's frames in the same stack stay as they are. */
    if (stacks->interpreter && stacks->interpreter != interpreter)
        role = NATIVE_ELSEWHERE;
    vector_push(&stacks->native, {stacks->writer->frames.items[stacks->native.count], role, sp,
                                  role && may_call_jit(code, address, role)});
}

/* To a position that has no line: a JIT's code saves its place only when it calls a function. */
static void move_leaf_to(struct interpreted_stacks *stacks, uint64_t position)
{
    struct function_source source = {stacks->interpreter, .process = stacks->process->serial};
    stacks->leaf.position = position;
    if (stacks->leaf.object)
        function_cache_frame(&stacks->functions, &source, &stacks->leaf, stacks->writer,
                             &stacks->interpreted.items->id);
}

void interpreted_stacks_note_frameless_jit(struct interpreted_stacks *stacks,
                                           const struct code *owner, uint64_t sp)
{
    bool is_innermost = !stacks->has_loop;
    interpreted_stacks_note_native(
        stacks, owner, owner->bias + owner->file->layout.runtimes.interpreter.loop->start, sp);
    struct native_frame *noted = &stacks->native.items[stacks->native.count - 1];
    if (!stacks->interpreter || noted->role != NATIVE_IN_LOOP)
        return;
    noted->id = NO_FRAME;
    if (is_innermost)
        move_leaf_to(stacks, 0);
}

/* What a JIT has made of the interpreted frames says nothing more than they do. */
static void drop_jit_frames(struct interpreted_stacks *stacks)
{
    const struct interpreter_binary *binary = &stacks->chain->interpreter.binary;
    if (!binary->jit_callers.end && !binary->jit_entry.end)
        return;
    bool may_be_jit = false;
    bool is_leaf_compiled = false;
    for (size_t i = stacks->native.count; i-- > 0;) {
        struct native_frame *native = &stacks->native.items[i];
        const struct recorded_mapping *mapping =
            native->id == NO_FRAME ? NULL
                                   : recording_mapping_of(stacks->writer->recording, native->id);
        bool is_generated = mapping && mapping->is_generated;
        /* Code at which the walk ended may be the JIT's too. */
        is_leaf_compiled = (is_generated && (may_be_jit || i + 1 == stacks->native.count)) ||
                           (is_leaf_compiled && native->role != NATIVE_IN_LOOP);
        if (may_be_jit && is_generated)
            native->id = NO_FRAME;
        else
            may_be_jit = native->may_call_jit;
    }
    if (is_leaf_compiled)
        move_leaf_to(stacks, UINT32_MAX);
}

/* Generated code that calls the loop is a trampoline, made for the sake of other profilers. */
static void mark_plumbing(struct interpreted_stacks *stacks)
{
    struct recording *recording = stacks->writer->recording;
    enum native_role callee = NATIVE_ELSEWHERE;
    vector_for_each(native, &stacks->native) {
        const struct recorded_mapping *mapping =
            native->id == NO_FRAME ? NULL : recording_mapping_of(recording, native->id);
        bool is_trampoline =
            TAKE(callee, native->role) == NATIVE_IN_LOOP && mapping && mapping->is_generated;
        if (is_trampoline) {
            native->id = NO_FRAME;
        } else if (native->role && mapping) {
            struct recorded_frame frame = *recording_frame(recording, native->id);
            frame.detail = MAY_BE_PLUMBING_OF(stacks->summary.runtime);
            native->id = recording_add_frame(recording, frame);
        }
    }
}

enum stack_end interpreted_stacks_finish(struct interpreted_stacks *stacks, enum stack_end end)
{
    if (!stacks->interpreter && (!stacks->has_loop || end != STACK_WHOLE))
        return end;
    if (!stacks->interpreter)
        return stacks->sample->snapshot.is_outdated ? STACK_THREAD_WOKE : STACK_CHAIN_NOT_READ;
    mark_plumbing(stacks);
    drop_jit_frames(stacks);
    stacks->writer->frames.count = 0;
    end = interleave(&stacks->native, end, &stacks->interpreted, stacks->summary.outcome,
                     end == STACK_WHOLE ? NO_FRAME : note(stacks, NATIVE_GAP),
                     &stacks->writer->frames);
    return end == STACK_WHOLE && stacks->has_unread_function ? STACK_FUNCTION_NOT_READ : end;
}
