/* The general walker's step in generated code: by instructions, jitdump or frame pointer. */
#include "unwind/code/arch.h"
#include "unwind/stepper.h"

enum {
    CALL_ALIGNMENT = 16,
    /* What a trace may have added to its interpreter's frame. */
    LARGEST_EXTENSION = 1024,
    CHECKED_CALLERS = 3,
    LARGEST_SUBROUTINE = 4096,
    SEARCHED_WORDS = 32,
};

/* A call's target only has to be code, and a file's bytes are not at hand. */
static struct span bytes_or_blank(void *context, uint64_t address)
{
    static const uint8_t blank[1];
    struct stepper *stepper = context;
    struct code_region region;
    struct span bytes = code_at(live_code_view(stepper->request->live_code), address);
    return !bytes.data && stepper_find_code(stepper, address, &region) && region.file
               ? (struct span){blank, sizeof(blank)}
               : bytes;
}

bool stepper_follows_call(struct stepper *stepper, uint64_t address)
{
    struct code_region region;
    uint64_t target;
    if (!stepper_find_code(stepper, address, &region))
        return false;
    if (region.file)
        return stepper_is_likely_caller(stepper, address, false);
    return stepper->request->live_code &&
           arch_follows_call((struct code_view){bytes_or_blank, stepper}, address + 1, &target);
}

static bool leads_to_call(struct stepper *stepper, const struct rule *rule,
                          struct walk_position *position)
{
    return rule->kind == RULE_OFFSETS &&
           position_step_by_rule(position, rule, stepper->request->snapshot) == STACK_GOES_ON &&
           stepper_follows_call(stepper, position->address);
}

/* A stale return address may follow a call too, but its own callers are mostly overwritten. */
static bool has_true_callers(struct stepper *stepper, struct walk_position position)
{
    enum stack_end end = STACK_GOES_ON;
    for (int i = 0; i < CHECKED_CALLERS && end == STACK_GOES_ON; i++) {
        const struct cfi_row *row = stepper_find_row(stepper, position.address);
        if (!row || !stepper_is_likely_caller(stepper, position.address, false))
            return false;
        end = position_step_by_row(&position, row, stepper->request->snapshot);
    }
    return end == STACK_GOES_ON || end == STACK_WHOLE;
}

/*
 * Code that never returns, but jumps into a file, makes a tail call if it lands where there is no
 * frame. Otherwise it runs in that function's frame and may have added to it, as LuaJIT's traces
 * do.
 */
static struct rule find_rule_by_exit(struct stepper *stepper, const struct inferred_frame *frame,
                                     const struct walk_position *position)
{
    struct code_region region;
    if (!stepper_find_code(stepper, frame->exit, &region) || !region.file)
        return (struct rule){0};
    struct rule rule = stepper_facts(stepper, &region, frame->exit, true)->rule;
    if (rule.kind != RULE_OFFSETS || rule.cfa_register != REGISTER_SP ||
        rule.flags & RULE_CFA_IS_LOADED || rule.cfa_offset > INT32_MAX - LARGEST_EXTENSION)
        return (struct rule){0};
    if (rule.cfa_offset == CALL_PUSHES)
        return frame->rule_at_exit;
    rule.flags &= ~RULE_KEEPS_REGISTERS;
    rule.cfa_offset += -(position->registers[REGISTER_SP] + rule.cfa_offset) % CALL_ALIGNMENT;
    for (int added = 0; added < LARGEST_EXTENSION - CALL_ALIGNMENT; added += CALL_ALIGNMENT) {
        struct walk_position caller = *position;
        if (position_step_by_rule(&caller, &rule, stepper->request->snapshot) == STACK_GOES_ON &&
            has_true_callers(stepper, caller))
            return rule;
        rule.cfa_offset += CALL_ALIGNMENT;
    }
    return (struct rule){0};
}

static struct rule find_rule_at_call(struct stepper *stepper, uint64_t return_address,
                                     uint64_t callee)
{
    struct live_code *live_code = stepper->request->live_code;
    struct code_view view = live_code_view(live_code);
    uint64_t target;
    if (!arch_follows_call(view, return_address, &target) || callee - target >= LARGEST_SUBROUTINE)
        return (struct rule){0};
    return infer_generated_frame(view, return_address, true).rule;
}

/*
 * PCRE2's subroutines keep their return address in a register or a local variable, and have the
 * stack pointer of the code that called them. Any call of one shows what that frame is.
 */
static struct rule find_borrowed_rule(struct stepper *stepper, const struct walk_position *position)
{
    struct rule rule = {0};
    uint64_t word;
    for (unsigned number = 0; number < REGISTER_COUNT && !rule.kind; number++)
        if (position_get(position, number, &word))
            rule = find_rule_at_call(stepper, word, position->address);
    for (uint64_t i = 0; i < SEARCHED_WORDS && !rule.kind; i++)
        if (snapshot_read(stepper->request->snapshot, position->registers[REGISTER_SP] + 8 * i,
                          &word))
            rule = find_rule_at_call(stepper, word, position->address);
    return rule;
}

struct reading {
    struct code_place *place; /* NULL if the code cannot be read */
    uint64_t approval;
    struct rule rule; /* RULE_MISSING unless it leads to a call */
    struct walk_position caller;
    bool lacks_register; /* that the jitdump's row rests on */
};

static struct reading read_code(struct stepper *stepper, const struct walk_position *position)
{
    struct reading reading = {.caller = *position};
    if (stepper->request->live_code)
        reading.place = live_code_examine(stepper->request->live_code, position->address,
                                          position->is_exact, &reading.approval);
    if (!reading.place)
        return reading;
    const struct inferred_frame *frame = &reading.place->frame;
    reading.rule = frame->borrows_frame ? find_borrowed_rule(stepper, position)
                   : frame->exit        ? find_rule_by_exit(stepper, frame, position)
                                        : frame->rule;
    if (!leads_to_call(stepper, &reading.rule, &reading.caller))
        reading.rule.kind = RULE_MISSING;
    return reading;
}

/*
 * A runtime buffers its jitdump, so what that says may be of earlier code at the address. Hence
 * instructions that lead to a return are believed first, and a row only if it leads to a call.
 */
static void read_jitdump(struct stepper *stepper, const struct walk_position *position,
                         struct reading *reading)
{
    const struct walk_request *request = stepper->request;
    if (!request->reader->find_jit_facts || stepper->obstacle ||
        (reading->rule.kind && !reading->place->frame.exit && !reading->place->frame.borrows_frame))
        return;
    const struct address_facts *facts;
    enum stack_end end =
        request->reader->find_jit_facts(request->context, position->address, &facts);
    if (end == STACK_WAITS_FOR_FILE)
        stepper->obstacle = end;
    if (end != STACK_GOES_ON)
        return;
    struct walk_position caller = *position;
    end = position_step_by_row(&caller, &facts->row, request->snapshot);
    reading->lacks_register = end == STACK_BAD_RULE;
    if (end != STACK_GOES_ON ||
        !(reading->place ? stepper_follows_call(stepper, caller.address)
                         : stepper_is_likely_caller(stepper, caller.address, false)))
        return;
    reading->rule =
        facts->rule.kind == RULE_OFFSETS ? facts->rule : (struct rule){.kind = RULE_GENERAL};
    reading->caller = caller;
}

/* Where the code cannot be read: what calls an interpreter's loop is one of its trampolines. */
static bool is_padded_trampoline(const struct stepper *stepper,
                                 const struct walk_position *position)
{
    const struct walk_request *request = stepper->request;
    struct code_region region;
    uint64_t fp = 0;
    position_get(position, REGISTER_FP, &fp);
    return CALL_PUSHES && stepper->callee && fp != position->registers[REGISTER_SP] &&
           request->reader->find_code(request->context, stepper->callee, &region) ==
               STACK_GOES_ON &&
           region.file && is_in_loop(&region.runtimes->interpreter, stepper->callee - region.bias);
}

/* YJIT's code has only saved registers below its return address, which is into the interpreter. */
static bool step_over_bare_frame(struct stepper *stepper, struct walk_position *position)
{
    uint64_t sp = position->registers[REGISTER_SP];
    uint64_t fp = 0;
    position_get(position, REGISTER_FP, &fp);
    for (unsigned size = 8; size <= 8 * MAX_BARE_FRAME_WORDS && fp - sp >= size; size += 8) {
        struct rule rule = bare_frame_rule((int)size);
        struct walk_position caller = *position;
        struct code_region region;
        if (position_step_by_rule(&caller, &rule, stepper->request->snapshot) != STACK_GOES_ON)
            break;
        if (stepper_find_code(stepper, caller.address, &region) && region.file &&
            is_in_range(&region.runtimes->interpreter.jit_callers, caller.address - region.bias) &&
            stepper_is_likely_caller(stepper, caller.address, true)) {
            *position = caller;
            return true;
        }
    }
    return false;
}

static enum frame_progress find_progress(const struct stepper *stepper,
                                         const struct walk_position *position, bool was_read)
{
    const struct miss_record *miss = stepper->request->miss;
    uint64_t code = position->address == miss->position.address ? miss->leaf_code : 0;
    if (!was_read && is_padded_trampoline(stepper, position))
        return FRAME_IS_PADDED;
    return position->is_exact ? frame_progress(code) : caller_progress(code);
}

/* Before a prologue and after an epilogue, the frame pointer leads past the direct caller. */
static bool may_be_between_frames(struct stepper *stepper, const struct walk_position *position,
                                  const struct code_place *place)
{
    if (place && (place->frame.borrows_frame || (position->is_exact && place->frame.is_frameless)))
        return true;
    if (place && place->frame.rule.kind)
        return false;
    struct rule on_top = frame_pointer_rule(FRAME_IS_ABSENT);
    struct walk_position caller = *position;
    return stepper_has_popped_return(stepper, position) ||
           (CALL_PUSHES && position->is_exact && leads_to_call(stepper, &on_top, &caller));
}

enum stack_end stepper_guess_in_generated_code(struct stepper *stepper,
                                               struct walk_position *position,
                                               struct walked_frame *frame)
{
    const struct walk_request *request = stepper->request;
    bool is_leaf = position->is_exact && position->address == request->miss->position.address;
    struct reading read = read_code(stepper, position);
    if (is_leaf && request->miss->leaf_code &&
        read.approval != CODE_APPROVAL(position->address, request->miss->leaf_code))
        read = (struct reading){0};
    read_jitdump(stepper, position, &read);
    if (stepper->obstacle == STACK_WAITS_FOR_FILE)
        return stepper->obstacle;
    /* Its page was being faulted in, so the frame pointer may well be the caller's. */
    bool is_unseen = is_leaf && !request->miss->leaf_code;
    if (is_unseen && !read.rule.kind)
        return STACK_NO_FRAME_POINTER;
    enum frame_progress progress = find_progress(stepper, position, read.rule.kind);

    /* Of two true callers, the nearer is the one: the other is further out. */
    struct walk_position other = *position;
    uint64_t sp = read.caller.registers[REGISTER_SP];
    bool has_other = stepper_follow_frame_pointer(stepper, progress, &other) == STACK_GOES_ON;
    bool is_nearer =
        read.rule.kind && (is_unseen || !has_other || sp < other.registers[REGISTER_SP]);
    bool is_doubtful = !is_nearer && progress == FRAME_IS_SET &&
                       may_be_between_frames(stepper, position, read.place);
    bool by_frame_pointer = !is_nearer && !is_doubtful &&
                            stepper_try_frame_pointer(stepper, progress, true, position, frame);
    if (stepper->obstacle)
        return stepper->obstacle;
    if (request->live_code && (by_frame_pointer || read.place))
        live_code_count(request->live_code, read.place, by_frame_pointer);

    frame->code_approval = read.approval;
    frame->inferred = (struct rule){.kind = RULE_FRAME_POINTER};
    if (by_frame_pointer)
        return STACK_GOES_ON;
    /* The kernel takes the same step at any address, once it is told that it may lead there. */
    if (CALL_PUSHES && step_over_bare_frame(stepper, position)) {
        frame->code_approval = 0;
        return STACK_GOES_ON;
    }
    if (read.rule.kind) {
        frame->inferred = read.rule;
        if (read.rule.kind == RULE_OFFSETS)
            frame->inferred.kind = RULE_READ_OFF_CODE;
        frame->code_approval = read.place ? read.approval + read.caller.address : 0;
        *position = read.caller;
        return STACK_GOES_ON;
    }
    /* With another sample's stack, or once more of the jitdump is written, it may lead on. */
    if (is_doubtful || request->reader->find_jit_facts ||
        (read.place && (read.place->frame.rule.kind || read.place->frame.borrows_frame)))
        frame->code_approval = 0;
    if (read.lacks_register) {
        frame->inferred.kind = RULE_GENERAL;
        return STACK_BAD_RULE;
    }
    /* In a process that it trusts, the kernel would follow the frame pointer without approval. */
    if (is_doubtful)
        frame->inferred.kind = RULE_UNDESCRIBED;
    return STACK_NO_FRAME_POINTER;
}
