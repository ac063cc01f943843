#include "capture/stacks/user_stack.h"

#include "base/hash.h"
#include "runtimes/go/sleeper.h"

struct resolver {
    struct collector *collector;
    struct process *process;
    struct raw_sample *sample;
    int64_t time;
    bool is_current;  /* no mapping has been replaced since, and the space is this process's */
    struct code code; /* the last found: neighbouring frames are mostly in one mapping */
};

static const struct code *find_code(struct resolver *resolver, uint64_t address)
{
    struct code *code = &resolver->code;
    if (code->mapping.until == FOREVER &&
        resolver->time >= resolver->process->mappings.replaced_at &&
        code->mapping.start <= address && address < code->mapping.end)
        return code;
    if (!code_files_find_code(&resolver->collector->files, resolver->process, address,
                              resolver->time, code))
        return NULL;
    return code;
}

static void add_frame(struct resolver *resolver, const struct code *code, uint64_t address)
{
    struct collector *collector = resolver->collector;
    builder_add_user_frame(&collector->builder, &collector->files.roots, resolver->process, code,
                           address);
}

/* A frame found through a mapping that had been replaced is the last that can be believed. */
static enum stack_end add_kernel_walked(struct resolver *resolver,
                                        const struct space_version *version, const uint64_t *frames,
                                        size_t count)
{
    struct builder *builder = &resolver->collector->builder;
    uint64_t salt =
        hash_combine(hash_combine(resolver->sample->record->space_version, builder->serial),
                     resolver->process->mappings.replaced_at);
    for (size_t i = 0; i < count; i++) {
        uint64_t key = mix(salt, frames[i]);
        struct cached_frame *cached = &resolver->collector->frame_cache[key % CACHED_FRAMES];
        if (resolver->is_current && cached->key == key) {
            builder_add_known_frame(builder, cached->id, cached->is_generated);
            continue;
        }
        const struct code *code = find_code(resolver, frames[i]);
        if (code || i == 0)
            add_frame(resolver, code, frames[i]);
        if (code && !code->file && !code->is_generated)
            return STACK_FILE_UNREADABLE;
        if (!code || !space_version_agrees(version, frames[i], code))
            return STACK_MAPPING_CHANGED;
        if (resolver->is_current)
            *cached = (struct cached_frame){key, builder->frames.items[builder->frames.count - 1],
                                            code->is_generated};
    }
    return STACK_GOES_ON;
}

static enum stack_end find_region(uint64_t address, struct code_region *region, void *context)
{
    struct resolver *resolver = context;
    const struct code *code = find_code(resolver, address);
    if (!code)
        return resolver->process->is_unread ? STACK_MAPPINGS_UNKNOWN : STACK_NOT_CODE;
    *region = (struct code_region){code->file ? code->file->unwind : NULL, code->bias};
    return code->file || code->is_generated ? STACK_GOES_ON : STACK_FILE_UNREADABLE;
}

static void feed_kernel(struct resolver *resolver, const struct code *code,
                        const struct walked_frame *frame)
{
    struct collector *collector = resolver->collector;
    const struct space_version *version;
    int mapping = spaces_install(&collector->spaces, resolver->process, resolver->sample->miss,
                                 frame->rule_address, code, &version);
    if (mapping < 0 || !code->file)
        return;
    row_pool_fill(&collector->pool, code->file, frame->rule_address - code->bias);
    if (frame > collector->walked.items && frame[-1].inferred.kind == RULE_FRAME_POINTER)
        spaces_approve(&collector->spaces, version, frame->rule_address);
    if (frame->inferred.kind != RULE_MISSING)
        spaces_cache_rule(&collector->spaces, version, mapping, frame->rule_address,
                          row_pool_add_rule(&collector->pool, &frame->inferred));
}

static void fetch_go_labels(struct raw_sample *sample, const struct code *code)
{
    byte_vector *labels = &sample->fetched_labels;
    go_sleeper_labels(code->file->unwind->go, code->bias, sample->miss, &sample->snapshot, labels);
    if (labels->count)
        sample->labels = (struct span){labels->items, labels->count};
}

static enum stack_end finish_miss(struct resolver *resolver, size_t depth)
{
    struct collector *collector = resolver->collector;
    struct raw_sample *sample = resolver->sample;
    if (!sample->miss)
        return STACK_RING_FULL;
    struct walk_request request = {sample->miss, &sample->snapshot, depth, find_region, resolver};
    enum stack_end end = walker_finish(collector->walker, &request, &collector->walked);
    bool has_asked_for_labels = false;
    vector_for_each(frame, &collector->walked) {
        const struct code *code = find_code(resolver, frame->rule_address);
        if (code || (depth == 0 && frame == collector->walked.items))
            add_frame(resolver, code, frame->address);
        if (code)
            feed_kernel(resolver, code, frame);
        if (code && code->file && code->file->unwind->go && !has_asked_for_labels) {
            fetch_go_labels(sample, code);
            has_asked_for_labels = true;
        }
    }
    return end != STACK_WHOLE && sample->snapshot.is_outdated ? STACK_THREAD_WOKE : end;
}

static enum stack_end add_frames(struct resolver *resolver, const struct space_version *version,
                                 const uint64_t *frames, size_t count)
{
    enum walk_outcome outcome = resolver->sample->record->outcome;
    const struct miss_record *miss = resolver->sample->miss;
    if (!resolver->process) {
        if (count || miss)
            add_frame(resolver, NULL, count ? frames[0] : miss->position.address);
        return STACK_MAPPINGS_UNKNOWN;
    }
    if (outcome == WALK_32_BIT) {
        add_frame(resolver, find_code(resolver, frames[0]), frames[0]);
        return STACK_32_BIT;
    }
    enum stack_end end = add_kernel_walked(resolver, version, frames, count);
    if (end != STACK_GOES_ON)
        return end;
    if (outcome == WALK_MISSED)
        return finish_miss(resolver, count);
    return outcome == WALK_WHOLE      ? STACK_WHOLE
           : outcome == WALK_TOO_DEEP ? STACK_TOO_DEEP
                                      : STACK_NO_FRAME_POINTER;
}

struct recorded_stack user_stack_record(struct collector *collector, struct process *process,
                                        struct raw_sample *sample, struct known_stack *known)
{
    const struct sample_record *record = sample->record;
    struct builder *builder = &collector->builder;
    int64_t time = record->header.time;
    const struct space_version *version =
        spaces_find(&collector->spaces, record->space_version, time);
    /* The same ID has the same frames, and they mean the same until a mapping is replaced. */
    bool is_current = process && version && version->process == process->serial &&
                      process->mappings.replaced_at <= time;
    bool can_reuse = known && is_current;
    if (can_reuse && known->recording == builder->serial &&
        process->mappings.replaced_at <= known->resolved_at)
        return known->recorded;

    struct resolver resolver = {collector, process, sample, .time = time, .is_current = is_current};
    const uint64_t *frames = known ? known->frames : sample->frames + record->kernel_frame_count;
    struct recorded_stack stack =
        builder_end_stack(builder, add_frames(&resolver, version, frames,
                                              known ? known->count : record->user_frame_count));
    if (can_reuse) {
        known->recorded = stack;
        known->recording = builder->serial;
        known->resolved_at = time;
    }
    return stack;
}
