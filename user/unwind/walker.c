#include "unwind/walker.h"

#include "base/hash.h"
#include "runtimes/go/sleeper.h"
#include "unwind/cfi/errata.h"
#include "unwind/code/arch.h"
#include "unwind/code/inference.h"

enum {
    CACHED_STEPS = 2048,
    /* Start-up code that has no unwind data is this close to the ELF entry point. */
    ENTRY_STUB_SIZE = 96,
    ENTRY_FRAME_SIZE = 64,
    MAX_SCANNED_BYTES = 32 * 1024,
    MAX_SKIPPED_FRAMES = 256,
};

enum step_source {
    FROM_CFI,
    FROM_RULE,
    FROM_INFERENCE,
    FROM_NOTHING,
};

/* How to step from one address. A row points into its file, which is why the key is the file's. */
struct step {
    const struct unwind_file *file;
    uint64_t binary_id;
    uint64_t address;
    bool is_exact;
    enum step_source source;
    struct rule rule;
    struct cfi_row row;
};

struct walker {
    struct step cache[CACHED_STEPS];
};

struct walker *walker_create(void)
{
    return must_calloc(1, sizeof(struct walker));
}

void walker_destroy(struct walker *walker)
{
    free(walker);
}

static void copy_rule(uint64_t start, uint64_t end, const struct rule *rule, void *copy)
{
    (void)start;
    (void)end;
    *(struct rule *)copy = *rule;
}

static bool infer(struct unwind_file *file, struct step *step)
{
    const struct binary *binary = file->binary;
    uint64_t pc = step->address + !step->is_exact;
    uint64_t target;
    bool is_after_call = !step->is_exact && arch_follows_call(binary, pc, &target);
    if (arch_is_signal_return(binary, pc)) {
        step->rule.kind = RULE_SIGNAL;
        return true;
    }
    if (arch_is_thread_start(binary, pc)) {
        step->rule.kind = RULE_ROOT;
        return true;
    }
    return infer_rule(binary, file->cfi, pc, is_after_call, &step->rule);
}

static const struct step *find_step(struct walker *walker, struct unwind_file *file,
                                    uint64_t address, bool is_exact)
{
    uint64_t id = file->binary->id;
    struct step *step = &walker->cache[hash_combine(id << 40, address) % CACHED_STEPS];
    if (step->file == file && step->binary_id == id && step->address == address &&
        step->is_exact == is_exact)
        return step;
    step->file = file;
    step->binary_id = id;
    step->address = address;
    step->is_exact = is_exact;
    step->rule = (struct rule){.kind = RULE_MISSING};
    if (file->go)
        go_rules_visit(file->go, address, address + 1, copy_rule, &step->rule);

    if (step->rule.kind != RULE_MISSING) {
        step->source = FROM_RULE;
    } else if (!cfi_row_at(file->cfi, address, &step->row)) {
        step->source = infer(file, step) ? FROM_INFERENCE : FROM_NOTHING;
    } else if (step->row.is_signal_frame) {
        /* arm64's trampoline, where it has rules at all, leaves most registers out. */
        step->rule.kind = RULE_SIGNAL;
        step->source = FROM_RULE;
    } else {
        errata_correct(file->binary, &step->row);
        step->source = FROM_CFI;
    }
    return step;
}

static enum stack_end step_by_rule(const struct walk_request *request, const struct rule *rule,
                                   struct walk_position *position)
{
    if (rule->kind == RULE_OFFSETS)
        return position_step_by_rule(position, rule, request->snapshot);
    if (rule->kind == RULE_SIGNAL)
        return position_step_through_context(
            position, position->registers[REGISTER_SP] + SIGNAL_CONTEXT_OFFSET, request->snapshot);
    if (rule->kind >= RULE_GO)
        return go_rules_step(rule, request->snapshot, position);
    return rule->kind == RULE_ROOT ? STACK_WHOLE : STACK_NO_UNWIND_DATA;
}

static enum stack_end step_by_frame_pointer(const struct walk_request *request,
                                            enum frame_progress progress,
                                            struct walk_position *position)
{
    uint64_t fp;
    if (progress == FRAME_IS_SET &&
        (!position_get(position, REGISTER_FP, &fp) || fp % 8 ||
         fp - position->registers[REGISTER_SP] > MAX_FRAME_POINTER_DISTANCE))
        return STACK_NO_FRAME_POINTER;
    struct rule rule = frame_pointer_rule(progress);
    return position_step_by_rule(position, &rule, request->snapshot);
}

/*
 * Whether a guessed step reached something that can have called undescribed code. A stale frame
 * pointer leads to a true call too, but as a rule to one of a function that has unwind data.
 */
static bool is_likely_caller(const struct walk_request *request, const struct walk_position *caller,
                             bool may_be_stale)
{
    struct code_region region;
    if (request->find_code(caller->address, &region, request->context) != STACK_GOES_ON)
        return false;
    if (!region.file)
        return true;
    uint64_t return_address = caller->address + 1 - region.bias;
    uint64_t target;
    uint64_t unused;
    if (!arch_follows_call(region.file->binary, return_address, &target))
        return arch_is_signal_return(region.file->binary, return_address);
    return !may_be_stale || !target || !cfi_function_at(region.file->cfi, target, &unused, &unused);
}

/* NULL unless CFI describes the frame. Valid until the next look-up. */
static const struct cfi_row *find_row(struct walker *walker, const struct walk_request *request,
                                      const struct walk_position *position)
{
    struct code_region region;
    uint64_t unused;
    if (request->find_code(position->address, &region, request->context) != STACK_GOES_ON ||
        !region.file ||
        !cfi_function_at(region.file->cfi, position->address - region.bias, &unused, &unused))
        return NULL;
    const struct step *step =
        find_step(walker, region.file, position->address - region.bias, false);
    return step->source == FROM_CFI ? &step->row : NULL;
}

/*
 * Code that leaves the frame pointer alone seems to have been called by whichever outer function
 * last set it. The frames that were skipped then show as a chain of true calls that starts with a
 * call of undescribed code, and leads to the same place.
 */
static bool has_skipped_frames(struct walker *walker, const struct walk_request *request,
                               const struct walk_position *callee,
                               const struct walk_position *caller)
{
    uint64_t bottom = callee->registers[REGISTER_SP];
    uint64_t top = caller->registers[REGISTER_SP];
    uint64_t word;
    if (!find_row(walker, request, caller))
        return false;
    for (uint64_t place = bottom; place + 16 < top && place - bottom < MAX_SCANNED_BYTES;
         place += sizeof(word)) {
        if (!snapshot_read(request->snapshot, place, &word))
            continue;
        struct walk_position other = {.address = (word & CODE_ADDRESS_MASK) - 1};
        position_set(&other, REGISTER_SP, place + sizeof(word));
        position_set(&other, REGISTER_FP, callee->registers[REGISTER_FP]);
        if (!is_likely_caller(request, &other, true))
            continue;
        const struct cfi_row *row;
        for (int steps = 0; steps < MAX_SKIPPED_FRAMES && other.registers[REGISTER_SP] < top;
             steps++)
            if (!(row = find_row(walker, request, &other)) ||
                position_step_by_row(&other, row, request->snapshot) != STACK_GOES_ON)
                break;
        if (other.registers[REGISTER_SP] == top && other.address == caller->address)
            return true;
    }
    return false;
}

/* A JIT's code may be entered by a tail call from anywhere; a file's is held to more. */
static bool step_by_checked_frame_pointer(struct walker *walker, const struct walk_request *request,
                                          enum frame_progress progress, bool is_generated,
                                          struct walk_position *position,
                                          struct walked_frame *frame)
{
    struct walk_position caller = *position;
    if (step_by_frame_pointer(request, progress, &caller) != STACK_GOES_ON ||
        !is_likely_caller(request, &caller, !is_generated) ||
        has_skipped_frames(walker, request, position, &caller))
        return false;
    frame->inferred.kind = RULE_FRAME_POINTER;
    *position = caller;
    return true;
}

static enum stack_end step_by_guess(struct walker *walker, const struct walk_request *request,
                                    struct unwind_file *file, const struct step *step,
                                    struct walk_position *position, struct walked_frame *frame)
{
    /* A library may name an entry point too, so the stack must agree. */
    if (step->address - file->binary->entry < ENTRY_STUB_SIZE &&
        request->miss->first_sp - position->registers[REGISTER_SP] + ENTRY_FRAME_SIZE <=
            2 * ENTRY_FRAME_SIZE) {
        frame->inferred.kind = RULE_ROOT;
        return STACK_WHOLE;
    }
    struct walk_position caller = *position;
    enum stack_end end = STACK_NO_UNWIND_DATA;
    if (step->source == FROM_INFERENCE)
        end = step_by_rule(request, &step->rule, &caller);
    if (end == STACK_WHOLE ||
        (end == STACK_GOES_ON && (caller.is_exact || is_likely_caller(request, &caller, false)))) {
        frame->inferred = step->rule;
        *position = caller;
        return end;
    }

    /* makecontext has a coroutine "return" to the first instruction of a function. */
    uint64_t start;
    uint64_t unused;
    if (!position->is_exact && cfi_function_at(file->cfi, step->address + 1, &start, &unused) &&
        !arch_follows_call(file->binary, step->address + 1, &unused)) {
        frame->address++;
        return STACK_SWITCHED;
    }

    return step_by_checked_frame_pointer(walker, request, FRAME_IS_SET, false, position, frame)
               ? STACK_GOES_ON
               : STACK_NO_UNWIND_DATA;
}

static enum stack_end step_in(struct walker *walker, const struct walk_request *request,
                              const struct code_region *region, bool is_leaf,
                              struct walk_position *position, struct walked_frame *frame)
{
    if (!region->file) {
        bool has_code = position->is_exact && position->address == request->miss->position.address;
        enum frame_progress progress = frame_progress(has_code ? request->miss->leaf_code : 0);
        return step_by_checked_frame_pointer(walker, request, progress, true, position, frame)
                   ? STACK_GOES_ON
                   : STACK_NO_FRAME_POINTER;
    }
    const struct step *step =
        find_step(walker, region->file, position->address - region->bias, position->is_exact);
    if (step->source == FROM_CFI)
        return position_step_by_row(position, &step->row, request->snapshot);
    /* No call came before the trampoline's first instruction. */
    if (step->rule.kind == RULE_SIGNAL && !is_leaf && !position->is_exact)
        frame->address++;
    if (step->source == FROM_RULE)
        return step_by_rule(request, &step->rule, position);
    return step_by_guess(walker, request, region->file, step, position, frame);
}

static enum stack_end explain_failed_read(const struct walk_request *request)
{
    if (request->miss->is_copy_cut)
        return STACK_RING_FULL;
    uint64_t distance =
        request->snapshot->failed_address - request->miss->position.registers[REGISTER_SP];
    if (distance >= MAX_STACK_COPY - COPY_PAGE_SIZE)
        return distance < 64ULL * MAX_STACK_COPY ? STACK_PAST_COPY : STACK_SWITCHED;
    return STACK_PAGE_ABSENT;
}

/* A new thread is in the middle of libc's clone, on a stack that has nothing on it yet. */
static bool is_newborn(const struct walk_request *request, const walked_frames *frames)
{
    return request->miss->is_newborn && request->depth + frames->count == 1;
}

/*
 * Either the last frame's rule is wrong or the frame itself is, as when a C++ throw has put the
 * handler's address in its way. So it goes, and any before it that no call leads to.
 */
static enum stack_end drop_false_callers(const struct walk_request *request, walked_frames *frames)
{
    for (bool is_last = true; frames->count && request->depth + frames->count > 1;
         is_last = false) {
        const struct walked_frame *last = &frames->items[frames->count - 1];
        struct walk_position caller = {.address = last->rule_address};
        if (last->is_exact || (!is_last && is_likely_caller(request, &caller, false)))
            break;
        frames->count--;
    }
    return STACK_NOT_CODE;
}

/* An entry point written in C has an ordinary rule, which takes argc for a return address. */
static enum stack_end end_at_non_code(const struct walk_request *request,
                                      const struct walk_position *position, walked_frames *frames)
{
    if (is_newborn(request, frames))
        return STACK_WHOLE;
    if (position->registers[REGISTER_SP] != request->miss->first_sp + CALL_PUSHES)
        return drop_false_callers(request, frames);
    if (frames->count)
        frames->items[frames->count - 1].inferred = (struct rule){.kind = RULE_ROOT};
    return STACK_WHOLE;
}

enum stack_end walker_finish(struct walker *walker, const struct walk_request *request,
                             walked_frames *frames)
{
    struct walk_position position = request->miss->position;
    enum stack_end end = STACK_GOES_ON;
    for (frames->count = 0; end == STACK_GOES_ON;) {
        size_t depth = request->depth + frames->count;
        if (depth >= MAX_USER_FRAMES)
            return STACK_TOO_DEEP;
        struct code_region region;
        struct walked_frame frame = {.address = position.address,
                                     .rule_address = position.address,
                                     .is_exact = position.is_exact};
        end = request->find_code(position.address, &region, request->context);
        /* The leaf is true wherever it is. A caller that is not in any code is not. */
        if (end == STACK_NOT_CODE && depth > 0)
            return end_at_non_code(request, &position, frames);
        if (end == STACK_GOES_ON && region.file && region.file->go && !position.go.is_known)
            go_sleeper_read(region.file->go, region.bias, request->miss, request->snapshot,
                            &position.go);
        if (end == STACK_GOES_ON)
            end = step_in(walker, request, &region, depth == 0, &position, &frame);
        vector_push(frames, frame);
    }
    if (is_newborn(request, frames))
        return STACK_WHOLE;
    return end == STACK_PAGE_ABSENT ? explain_failed_read(request) : end;
}
