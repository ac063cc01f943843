#include "capture/stacks/stack_resolver.h"

#include "base/hash.h"
#include "capture/interpreters/frameless_jit.h"

enum {
    CACHED_FRAMES = 16384
};

/* What an address came to in the recording. The key is a hash of all that this depends on. */
struct cached_frame {
    uint64_t key;
    uint32_t id;
    bool is_generated;
};

/* One attempt at one sample. */
struct attempt {
    struct stack_resolver *resolver;
    struct process *process;
    struct raw_sample *sample;
    struct stack_progress *progress;
    int64_t time;
    bool may_wait;
    bool is_current;  /* no mapping has been replaced since, and the space is this process's */
    struct code code; /* the last found: neighbouring frames are mostly in one mapping */
    struct generated_stack *generated;
};

void stack_progress_reset(struct stack_progress *progress)
{
    vector_for_each(file, &progress->files)
        code_file_release(*file);
    progress->files.count = 0;
    progress->has_begun_walk = false;
}

void stack_progress_deinit(struct stack_progress *progress)
{
    stack_progress_reset(progress);
    vector_deinit(&progress->files);
    vector_deinit(&progress->walk.frames);
}

void stack_resolver_init(struct stack_resolver *resolver, const struct target_reader *targets)
{
    resolver->interpreted = (struct interpreted_stacks){targets, .writer = resolver->writer};
    resolver->frame_cache = must_calloc(CACHED_FRAMES, sizeof(struct cached_frame));
    resolver->live_code = live_code_create();
}

void stack_resolver_deinit(struct stack_resolver *resolver)
{
    free(TAKE(resolver->frame_cache, NULL));
    generated_code_deinit(&resolver->generated);
    interpreted_stacks_deinit(&resolver->interpreted);
    vector_deinit(&resolver->stack_pointers);
    live_code_destroy(TAKE(resolver->live_code, NULL));
}

static void hold(struct stack_progress *progress, struct code_file *file)
{
    vector_for_each(held, &progress->files)
        if (*held == file)
            return;
    vector_push(&progress->files, code_file_retain(file));
}

static const struct code *find_code(struct attempt *attempt, uint64_t address)
{
    struct code *code = &attempt->code;
    if (code->mapping.until == FOREVER && !code->problem &&
        attempt->time >= attempt->process->mappings.replaced_at && code->mapping.start <= address &&
        address < code->mapping.end)
        return code;
    if (!code_files_find_code(attempt->resolver->files, attempt->process, address, attempt->time,
                              code, &attempt->progress->awaited))
        return NULL;
    if (code->file)
        hold(attempt->progress, code->file);
    return code;
}

static bool must_wait(const struct attempt *attempt, const struct code *code)
{
    return code && code->problem == STACK_WAITS_FOR_FILE && attempt->may_wait;
}

static void add_frame(struct attempt *attempt, const struct code *code, uint64_t address)
{
    struct code unread;
    if (code && code->is_generated && generated_stack_is_pending(attempt->generated)) {
        unread = *code;
        unread.is_unread = true;
        code = &unread;
    }
    recording_writer_add_user_frame(attempt->resolver->writer, attempt->process, code, address);
}

/* Call it before the frame is added. */
static void note_stack_pointer(struct attempt *attempt, uint64_t sp)
{
    struct stack_resolver *resolver = attempt->resolver;
    u64_vector *noted = &resolver->stack_pointers;
    /* Frames that came without one are part of the native frame before them. */
    uint64_t last = noted->count ? noted->items[noted->count - 1] : 0;
    while (noted->count < resolver->writer->frames.count)
        vector_push(noted, last);
    noted->count = resolver->writer->frames.count;
    vector_push(noted, sp);
}

/* A frame found through a mapping that had been replaced is the last that can be believed. */
static enum stack_end add_kernel_walked(struct attempt *attempt,
                                        const struct space_version *version)
{
    struct recording_writer *writer = attempt->resolver->writer;
    const struct frame_list *frames = &attempt->sample->user;
    const struct sampled_chain *chain = &attempt->sample->chain;
    uint64_t salt =
        hash_combine(hash_combine(attempt->sample->record->space_version, writer->serial),
                     attempt->process->mappings.replaced_at);
    for (size_t i = 0; i < frames->count; i++) {
        uint64_t address = frames->addresses[i];
        if (chain->summary && i < chain->summary->native_count)
            note_stack_pointer(attempt, chain->stack_pointers[i]);
        if (is_generated_word(address)) {
            enum stack_end end = generated_stack_add_words(
                attempt->generated, &frames->addresses[i], frames->count - i);
            if (end != STACK_GOES_ON)
                return end;
            i += GENERATED_FRAME_WORDS - 1;
            continue;
        }
        uint64_t key = mix(salt, address);
        struct cached_frame *cached = &attempt->resolver->frame_cache[key % CACHED_FRAMES];
        if (attempt->is_current && cached->key == key) {
            recording_writer_add_known_frame(writer, cached->id, cached->is_generated);
            continue;
        }
        const struct code *code = find_code(attempt, address);
        if (must_wait(attempt, code))
            return STACK_WAITS_FOR_FILE;
        if (code || i == 0)
            add_frame(attempt, code, address);
        if (code && code->problem)
            return code->problem;
        if (!code || !space_version_agrees(version, address, code))
            return STACK_MAPPING_CHANGED;
        if (attempt->is_current)
            *cached = (struct cached_frame){key, writer->frames.items[writer->frames.count - 1],
                                            code->is_generated};
    }
    return STACK_GOES_ON;
}

/* As frameless_jit_find_owner. */
static enum stack_end find_jit_owner(struct attempt *attempt, const struct code *code,
                                     struct code *owner)
{
    if (!code || !code->mapping.is_shared_memory || code->problem)
        return STACK_NO_UNWIND_DATA;
    return frameless_jit_find_owner(attempt->resolver->files, attempt->process, attempt->time,
                                    owner, &attempt->progress->awaited);
}

static enum stack_end find_region(void *context, uint64_t address, struct code_region *region)
{
    struct attempt *attempt = context;
    const struct code *code = find_code(attempt, address);
    if (!code)
        return attempt->process->is_unread ? STACK_MAPPINGS_UNKNOWN : STACK_NOT_CODE;
    *region = (struct code_region){0};
    if (code_has_file(code))
        *region = (struct code_region){code->file, code->bias, code->file->layout.entry,
                                       .runtimes = &code->file->layout.runtimes};
    struct code owner;
    enum stack_end search = find_jit_owner(attempt, code, &owner);
    if (search == STACK_GOES_ON)
        region->loop_rule = frameless_jit_rule(frameless_jit_of(&owner));
    return search == STACK_WAITS_FOR_FILE ? search : code->problem;
}

static enum stack_end find_rule(void *context, void *file, uint64_t address, struct rule *rule)
{
    struct attempt *attempt = context;
    return rule_reader_find_rule(attempt->resolver->reader, file, address, rule,
                                 &attempt->progress->awaited);
}

static enum stack_end find_facts(void *context, void *file, uint64_t address, bool is_exact,
                                 const struct address_facts **facts)
{
    struct attempt *attempt = context;
    return rule_reader_find_facts(attempt->resolver->reader, file, address, is_exact, facts,
                                  &attempt->progress->awaited);
}

static bool step_generated(void *context, const struct code_region *region,
                           struct walk_position *position, struct generated_step *step,
                           enum stack_end *end)
{
    struct attempt *attempt = context;
    return generated_stack_step(attempt->generated, region, position, step,
                                &attempt->progress->awaited, end);
}

static enum stack_end find_jit_facts(void *context, uint64_t address,
                                     const struct address_facts **facts)
{
    struct attempt *attempt = context;
    return jit_rules_find(attempt->resolver->jit_rules, attempt->process, address, attempt->time,
                          facts, &attempt->progress->awaited);
}

static bool read_code_page(void *context, uint64_t address, uint8_t page[CODE_PAGE_SIZE])
{
    struct attempt *attempt = context;
    const struct target_reader *reader = attempt->resolver->generated.reader;
    const struct mapping *mapping =
        mappings_find(&attempt->process->mappings, address, attempt->time);
    return mapping && mapping->until == FOREVER && attempt->process->until == FOREVER &&
           (!mapping->file || mapping->file->is_not_elf) &&
           (reader->read_page(reader, attempt->sample->record->tid, address, page) ||
            reader->read_page(reader, attempt->process->pid, address, page));
}

/* The rules are in the kernel's pool already, since the walker found them there. */
static void feed_kernel(struct attempt *attempt, const struct code *code,
                        const struct walked_frame *frame, bool follows_guess)
{
    struct stack_resolver *resolver = attempt->resolver;
    const struct space_version *version;
    if (frame->is_claimed ? !frame->generated.needs_mapping
                          : code->is_generated && generated_stack_is_pending(attempt->generated))
        return;
    /* The kernel asks a runtime only about generated code, so a copy of its binary must be that. */
    const struct code generated = {code->mapping, .is_generated = true};
    code = frame->is_claimed ? &generated : code;
    struct code installed = *code;
    struct code_region region = {0};
    if (code->mapping.is_shared_memory &&
        find_region(attempt, frame->rule_address, &region) != STACK_GOES_ON)
        return;
    if (region.loop_rule.kind)
        installed.rule = row_pool_add_rule(resolver->rows, &region.loop_rule);
    int mapping = spaces_install(resolver->spaces, attempt->process, attempt->sample->miss,
                                 frame->rule_address, &installed, &version);
    if (mapping < 0)
        return;
    if (frame->code_approval)
        spaces_approve(resolver->spaces, version, frame->code_approval);
    if (!code->file && live_code_keeps_frame_pointers(resolver->live_code))
        spaces_approve(resolver->spaces, version, FRAME_POINTER_APPROVAL);
    if (follows_guess && (code->file || installed.rule))
        spaces_approve(resolver->spaces, version, frame->rule_address);
    if (frame->inferred.kind != RULE_MISSING)
        spaces_cache_rule(resolver->spaces, version, mapping, frame->rule_address,
                          row_pool_add_rule(resolver->rows, &frame->inferred));
}

static void read_sleeper_labels(struct raw_sample *sample, const struct code *code, uint64_t asked)
{
    const struct runtime_binaries *facts = &code->file->layout.runtimes;
    runtime_for_each(id, facts->present & ~asked) {
        AUTO_VECTOR byte_vector labels = {0};
        if (runtimes[id]->read_sleeper_labels)
            runtimes[id]->read_sleeper_labels((struct loaded_binary){facts, code->bias},
                                              sample->miss, &sample->snapshot, &labels);
        if (!labels.count)
            continue;
        sample->labels =
            (struct span){raw_sample_keep(sample, labels.items, labels.count), labels.count};
        sample->label_runtime = id;
    }
}

static enum stack_end add_walked(struct attempt *attempt)
{
    struct raw_sample *sample = attempt->sample;
    const struct walked_frame *first = attempt->progress->walk.frames.items;
    uint64_t asked_for_labels = 0;
    vector_for_each(frame, &attempt->progress->walk.frames) {
        const struct code *code = find_code(attempt, frame->rule_address);
        note_stack_pointer(attempt, frame->sp);
        enum stack_end end = frame->is_claimed
                                 ? generated_stack_add_step(attempt->generated, &frame->generated)
                                 : STACK_GOES_ON;
        if (end != STACK_GOES_ON)
            return end;
        if (!frame->is_claimed && (code || (sample->user.count == 0 && frame == first)))
            add_frame(attempt, code, frame->address);
        if (!code || code->problem)
            continue;
        feed_kernel(attempt, code, frame,
                    frame > first && (is_guess(frame[-1].inferred.kind) ||
                                      frame[-1].inferred.flags & RULE_NEEDS_APPROVAL));
        if (code->file && !sample->labels.size) {
            read_sleeper_labels(sample, code, asked_for_labels);
            asked_for_labels |= code->file->layout.runtimes.present;
        }
    }
    return STACK_GOES_ON;
}

static enum stack_end finish_miss(struct attempt *attempt)
{
    const struct code_reader reader = {find_region, find_rule, find_facts, step_generated,
                                       attempt->process->jitdump_path ? find_jit_facts : NULL};
    struct raw_sample *sample = attempt->sample;
    struct walk_progress *walk = &attempt->progress->walk;
    if (!sample->miss)
        return STACK_RING_FULL;
    if (!TAKE(attempt->progress->has_begun_walk, true))
        walker_begin(walk, sample->miss);
    struct walk_request request = {
        sample->miss, &sample->snapshot, generated_count_frames(&sample->user),
        &reader,      attempt,           attempt->resolver->live_code};
    live_code_begin(request.live_code,
                    (struct code_pages){attempt->process->serial, read_code_page, attempt});
    if (walker_continue(walk, &request) == STACK_WAITS_FOR_FILE) {
        if (attempt->may_wait)
            return STACK_WAITS_FOR_FILE;
        walker_give_up(walk, STACK_WAITED_TOO_LONG);
    }
    enum stack_end end = add_walked(attempt);
    if (walk->end == STACK_SWITCHED && sample->snapshot.failed_address)
        spaces_note_other_stack(attempt->resolver->spaces, sample->record->pid, sample->record->tid,
                                sample->snapshot.failed_address);
    if (end != STACK_GOES_ON)
        return end;
    return walk->end != STACK_WHOLE && sample->snapshot.is_outdated ? STACK_THREAD_WOKE : walk->end;
}

static enum stack_end add_32_bit_leaf(struct attempt *attempt)
{
    uint64_t address = attempt->sample->user.addresses[0];
    const struct code *code = find_code(attempt, address);
    if (must_wait(attempt, code))
        return STACK_WAITS_FOR_FILE;
    add_frame(attempt, code, address);
    return STACK_32_BIT;
}

static enum stack_end add_frames(struct attempt *attempt, const struct space_version *version)
{
    const struct raw_sample *sample = attempt->sample;
    enum walk_outcome outcome = sample->record->outcome;
    if (!attempt->process) {
        if (sample->user.count && !is_generated_word(sample->user.addresses[0]))
            add_frame(attempt, NULL, sample->user.addresses[0]);
        else if (sample->miss)
            add_frame(attempt, NULL, sample->miss->position.address);
        return STACK_MAPPINGS_UNKNOWN;
    }
    if (outcome == WALK_32_BIT)
        return add_32_bit_leaf(attempt);
    enum stack_end end = add_kernel_walked(attempt, version);
    if (end != STACK_GOES_ON)
        return end == STACK_WAITS_FOR_FILE && !attempt->may_wait ? STACK_WAITED_TOO_LONG : end;
    if (outcome == WALK_MISSED)
        return finish_miss(attempt);
    return outcome == WALK_WHOLE      ? STACK_WHOLE
           : outcome == WALK_TOO_DEEP ? STACK_TOO_DEEP
           : outcome == WALK_SWITCHED ? STACK_SWITCHED
                                      : STACK_NO_FRAME_POINTER;
}

/* A chain is named before anything else is waited for: later samples rely on what it brings. */
static enum stack_end add_with_interpreted(struct attempt *attempt,
                                           const struct space_version *version)
{
    struct stack_resolver *resolver = attempt->resolver;
    const struct chain_summary *chain = attempt->sample->chain.summary;
    interpreted_stacks_begin(&resolver->interpreted, attempt->process, attempt->sample);
    const struct code *code = chain ? find_code(attempt, chain->code_address) : NULL;
    if (must_wait(attempt, code))
        return STACK_WAITS_FOR_FILE;
    if (code)
        interpreted_stacks_name_chain(&resolver->interpreted, code);
    enum stack_end end = add_frames(attempt, version);
    if (end == STACK_WAITS_FOR_FILE || !(resolver->reader->runtimes_seen & ALL_INTERPRETERS))
        return end;
    note_stack_pointer(attempt, 0);
    const struct recording_writer *writer = resolver->writer;
    for (size_t i = 0; i < writer->frames.count; i++) {
        const struct recorded_frame *frame =
            recording_frame(writer->recording, writer->frames.items[i]);
        code = frame->kind == RECORDED_NATIVE ? find_code(attempt, frame->id) : NULL;
        struct code owner;
        if (find_jit_owner(attempt, code, &owner) == STACK_GOES_ON)
            interpreted_stacks_note_frameless_jit(&resolver->interpreted, &owner,
                                                  resolver->stack_pointers.items[i]);
        else
            interpreted_stacks_note_native(&resolver->interpreted, code, frame->id,
                                           resolver->stack_pointers.items[i]);
    }
    return interpreted_stacks_finish(&resolver->interpreted, end);
}

static bool is_lasting(enum stack_end end)
{
    return end != STACK_WAITS_FOR_FILE && end != STACK_WAITED_TOO_LONG &&
           end != STACK_FILE_STALLED && end != STACK_CODE_GONE && end != STACK_FILE_UNREADABLE &&
           end != STACK_NO_DESCRIPTORS;
}

struct recorded_stack stack_resolver_resolve(struct stack_resolver *resolver,
                                             struct process *process, struct raw_sample *sample,
                                             struct stack_progress *progress, bool may_wait)
{
    const struct sample_record *record = sample->record;
    struct recording_writer *writer = resolver->writer;
    struct known_stack *known = sample->user.known;
    int64_t time = record->header.time;
    const struct space_version *version =
        spaces_find(resolver->spaces, record->space_version, time);
    /* The same ID has the same frames, and they mean the same until a mapping is replaced. */
    bool is_current = process && version && version->process == process->serial &&
                      process->mappings.replaced_at <= time;
    bool can_reuse = known && is_current && !sample->chain.summary;
    CLEANUP(generated_stack_end)
    struct generated_stack generated =
        generated_stack_begin(&resolver->generated, process, sample, writer);
    if (can_reuse && known->recording == writer->serial &&
        process->mappings.replaced_at <= known->resolved_at)
        return known->recorded;

    struct attempt attempt = {resolver,
                              process,
                              sample,
                              progress,
                              time,
                              may_wait,
                              .is_current = is_current,
                              .generated = &generated};
    resolver->stack_pointers.count = 0;
    enum stack_end end =
        process ? add_with_interpreted(&attempt, version) : add_frames(&attempt, version);
    struct recorded_stack stack = recording_writer_end_stack(
        writer, end == STACK_WHOLE && generated.has_gap ? STACK_CODE_GONE : end);
    if (can_reuse && is_lasting(stack.end)) {
        known->recorded = stack;
        known->recording = writer->serial;
        known->resolved_at = time;
    }
    return stack;
}
