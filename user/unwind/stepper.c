#include "unwind/stepper.h"

#include "runtimes/generated/generator.h"

enum {
    /* Start-up code that has no unwind data is this close to the ELF entry point. */
    ENTRY_STUB_SIZE = 96,
    ENTRY_FRAME_SIZE = 64,
    MAX_SCANNED_BYTES = 32 * 1024,
    MAX_SKIPPED_FRAMES = 256,
    JUST_RETURNED = 256, /* bytes past a call */
};

const struct address_facts *stepper_facts(struct stepper *stepper, const struct code_region *region,
                                          uint64_t address, bool is_exact)
{
    static const struct address_facts nothing = {.source = STEP_FROM_NOTHING};
    const struct walk_request *request = stepper->request;
    const struct address_facts *facts;
    enum stack_end end = request->reader->find_facts(request->context, region->file,
                                                     address - region->bias, is_exact, &facts);
    if (end == STACK_GOES_ON)
        return facts;
    stepper->obstacle = stepper->obstacle ?: end;
    return &nothing;
}

bool stepper_find_code(struct stepper *stepper, uint64_t address, struct code_region *region)
{
    const struct walk_request *request = stepper->request;
    enum stack_end end = request->reader->find_code(request->context, address, region);
    if (end == STACK_WAITS_FOR_FILE)
        stepper->obstacle = end;
    return end == STACK_GOES_ON;
}

enum stack_end stepper_follow_rule(const struct stepper *stepper, const struct rule *rule,
                                   struct walk_position *position)
{
    struct snapshot *snapshot = stepper->request->snapshot;
    if (rule->kind == RULE_OFFSETS)
        return position_step_by_rule(position, rule, snapshot);
    if (rule->kind == RULE_SIGNAL)
        return position_step_through_context(
            position, position->registers[REGISTER_SP] + SIGNAL_CONTEXT_OFFSET, snapshot);
    if (rule->kind >= RULE_RUNTIME)
        return runtimes[RULE_OWNER(rule->kind)]->step(rule, snapshot, position);
    if (rule->kind == RULE_STACK_BASE)
        return STACK_SWITCHED;
    return rule->kind == RULE_ROOT ? STACK_WHOLE : STACK_NO_UNWIND_DATA;
}

bool stepper_is_likely_caller(struct stepper *stepper, uint64_t address, bool may_be_stale)
{
    struct code_region region;
    if (!stepper_find_code(stepper, address, &region))
        return false;
    if (!region.file)
        return true;
    unsigned flags = stepper_facts(stepper, &region, address, false)->flags;
    if (!(flags & ADDRESS_ENDS_CALL))
        return flags & ADDRESS_PRECEDES_SIGNAL_RETURN;
    return !may_be_stale || !(flags & ADDRESS_CALLS_DESCRIBED_CODE);
}

const struct cfi_row *stepper_find_row(struct stepper *stepper, uint64_t address)
{
    struct code_region region;
    if (!stepper_find_code(stepper, address, &region) || !region.file)
        return NULL;
    const struct address_facts *facts = stepper_facts(stepper, &region, address, false);
    return facts->source == STEP_FROM_CFI ? &facts->row : NULL;
}

/*
 * Code that leaves the frame pointer alone seems to have been called by whichever outer function
 * last set it. The frames that were skipped then show as a chain of true calls that starts with a
 * call of undescribed code, and leads to the same place.
 */
static bool has_skipped_frames(struct stepper *stepper, const struct walk_position *callee,
                               const struct walk_position *caller)
{
    struct snapshot *snapshot = stepper->request->snapshot;
    uint64_t bottom = callee->registers[REGISTER_SP];
    uint64_t top = caller->registers[REGISTER_SP];
    uint64_t word;
    if (!stepper_find_row(stepper, caller->address))
        return false;
    for (uint64_t place = bottom; place + 16 < top && place - bottom < MAX_SCANNED_BYTES;
         place += sizeof(word)) {
        if (!snapshot_read(snapshot, place, &word))
            continue;
        struct walk_position other = {.address = (word & CODE_ADDRESS_MASK) - 1};
        position_set(&other, REGISTER_SP, place + sizeof(word));
        position_set(&other, REGISTER_FP, callee->registers[REGISTER_FP]);
        if (!stepper_is_likely_caller(stepper, other.address, true))
            continue;
        const struct cfi_row *row;
        for (int steps = 0; steps < MAX_SKIPPED_FRAMES && other.registers[REGISTER_SP] < top;
             steps++)
            if (!(row = stepper_find_row(stepper, other.address)) ||
                position_step_by_row(&other, row, snapshot) != STACK_GOES_ON)
                break;
        if (other.registers[REGISTER_SP] == top && other.address == caller->address)
            return true;
    }
    return false;
}

bool stepper_has_popped_return(struct stepper *stepper, const struct walk_position *position)
{
    uint64_t popped;
    return CALL_PUSHES &&
           snapshot_read(stepper->request->snapshot, position->registers[REGISTER_SP] - CALL_PUSHES,
                         &popped) &&
           position->address + 1 - popped >= JUST_RETURNED && position_holds(position, popped) &&
           stepper_is_likely_caller(stepper, popped - 1, false);
}

enum stack_end stepper_follow_frame_pointer(const struct stepper *stepper,
                                            enum frame_progress progress,
                                            struct walk_position *position)
{
    uint64_t fp;
    if (progress == FRAME_IS_SET &&
        (!position_get(position, REGISTER_FP, &fp) || fp % 8 ||
         fp - position->registers[REGISTER_SP] > MAX_FRAME_POINTER_DISTANCE))
        return STACK_NO_FRAME_POINTER;
    struct rule rule = frame_pointer_rule(progress);
    return position_step_by_rule(position, &rule, stepper->request->snapshot);
}

/* A JIT's code may be entered by a tail call from anywhere; a file's is held to more. */
bool stepper_try_frame_pointer(struct stepper *stepper, enum frame_progress progress,
                               bool is_generated, struct walk_position *position,
                               struct walked_frame *frame)
{
    struct walk_position caller = *position;
    if (stepper_follow_frame_pointer(stepper, progress, &caller) != STACK_GOES_ON ||
        !stepper_is_likely_caller(stepper, caller.address, !is_generated) ||
        has_skipped_frames(stepper, position, &caller))
        return false;
    frame->inferred.kind = is_generated ? RULE_FRAME_POINTER : RULE_FRAME_POINTER_IN_FILE;
    *position = caller;
    return true;
}

static bool has_generator(const struct code_region *region)
{
    return region->runtimes->present & ALL_GENERATORS;
}

/* A runtime's own interpreter is in its file, and as undescribed as the code that it generates. */
static bool leads_to_jit(struct stepper *stepper, const struct rule *rule,
                         struct walk_position *position)
{
    struct code_region region;
    return rule->kind == RULE_OFFSETS &&
           stepper_follow_rule(stepper, rule, position) == STACK_GOES_ON &&
           stepper_find_code(stepper, position->address, &region) &&
           (!region.file ||
            (has_generator(&region) && !stepper_find_row(stepper, position->address))) &&
           stepper_follows_call(stepper, position->address);
}

static bool has_jit_on_top(struct stepper *stepper, struct walk_position position)
{
    struct rule on_top = frame_pointer_rule(FRAME_IS_ABSENT);
    return CALL_PUSHES && position.is_exact && leads_to_jit(stepper, &on_top, &position);
}

enum stack_end stepper_guess_in_file(struct stepper *stepper, const struct code_region *region,
                                     const struct address_facts *facts,
                                     struct walk_position *position, struct walked_frame *frame)
{
    /* A library may name an entry point too, so the stack must agree. */
    if (position->address - region->bias - region->entry < ENTRY_STUB_SIZE &&
        stepper->request->miss->first_sp - position->registers[REGISTER_SP] + ENTRY_FRAME_SIZE <=
            2 * ENTRY_FRAME_SIZE) {
        frame->inferred.kind = RULE_ROOT;
        return STACK_WHOLE;
    }
    struct walk_position caller = *position;
    enum stack_end end = STACK_NO_UNWIND_DATA;
    if (facts->source == STEP_FROM_INFERENCE)
        end = stepper_follow_rule(stepper, &facts->rule, &caller);
    if (end == STACK_WHOLE ||
        (end == STACK_GOES_ON &&
         (caller.is_exact || stepper_is_likely_caller(stepper, caller.address, false)))) {
        frame->inferred = facts->rule;
        *position = caller;
        return end;
    }
    /* A JIT's helpers often have no frame, and then the frame pointer is their caller's. */
    caller = *position;
    if (leads_to_jit(stepper, &facts->second_opinion, &caller)) {
        frame->inferred = facts->second_opinion;
        *position = caller;
        return STACK_GOES_ON;
    }
    if ((has_generator(region) && facts->flags & ADDRESS_MAY_BE_FRAMELESS) ||
        has_jit_on_top(stepper, *position) || stepper_has_popped_return(stepper, position) ||
        stepper->obstacle)
        return stepper->obstacle ?: STACK_NO_UNWIND_DATA;

    /* makecontext has a coroutine "return" to the first instruction of a function. */
    if ((facts->flags & (ADDRESS_PRECEDES_DESCRIBED_CODE | ADDRESS_ENDS_CALL)) ==
        ADDRESS_PRECEDES_DESCRIBED_CODE) {
        frame->address++;
        return STACK_SWITCHED;
    }

    return stepper_try_frame_pointer(stepper, FRAME_IS_SET, false, position, frame)
               ? STACK_GOES_ON
               : STACK_NO_UNWIND_DATA;
}

/* PHP's code calls stubs that pad the stack, and saves every register to leave a trace. */
enum stack_end stepper_leave_loop(struct stepper *stepper, struct rule rule,
                                  struct walk_position *position, struct walked_frame *frame)
{
    static const int pushed[] = {0, 8, 16, 256, 272};
    int32_t frame_size = rule.cfa_offset;
    for (size_t i = 0; i < (rule.cfa_register == REGISTER_SP ? ARRAY_COUNT(pushed) : 1); i++) {
        rule.cfa_offset = frame_size + pushed[i];
        struct walk_position caller = *position;
        struct code_region region;
        if (position_step_by_rule(&caller, &rule, stepper->request->snapshot) == STACK_GOES_ON &&
            stepper_find_code(stepper, caller.address, &region) && region.file &&
            stepper_is_likely_caller(stepper, caller.address, true)) {
            frame->inferred = rule;
            *position = caller;
            return STACK_GOES_ON;
        }
    }
    return STACK_NO_FRAME_POINTER;
}
