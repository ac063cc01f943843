#include "runtimes/hotspot/stepper.h"

#include "base/text.h"
#include "runtimes/hotspot/blobs.h"
#include "runtimes/hotspot/code_paths.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/thawing.h"

struct blob_step {
    struct jvm *jvm;
    struct hotspot_walker walker;
    struct hotspot_blob blob;
    struct generated_step *result;
    bool lacks_register;
};

/* How much a caller must show to be believed. */
enum evidence {
    ANY_CALLER,       /* the rule is certain, and a stub may be called from anywhere */
    A_CALL,           /* as a stub is called */
    A_DESCRIBED_CALL, /* as Java is */
};

static bool is_interpreted_frame(struct hotspot_walker *walker, uint64_t fp)
{
    return hotspot_is_in(&walker->vm->code, hotspot_stack(walker, fp + 8) & CODE_ADDRESS_MASK) &&
           hotspot_identify(walker, hotspot_stack(walker, fp - HOTSPOT_METHOD_SLOT), false);
}

static bool is_thawing_routine(struct jvm *jvm, const struct hotspot_blob *blob)
{
    return !blob->is_method && starts_with(jvm_stub_name(jvm, blob), "StubRoutines (continuation");
}

static bool has_entry_above(const struct blob_step *step, struct walk_position position)
{
    struct hotspot_walker walker = step->walker;
    walker.at = &position;
    return hotspot_find_entry(&walker);
}

static bool is_caller(struct blob_step *step, const struct walk_position *caller,
                      enum evidence evidence)
{
    const struct jvm *jvm = step->jvm;
    uint64_t pc = caller->address + 1;
    uint64_t fp = hotspot_register(caller, REGISTER_FP);
    struct hotspot_blob blob;
    struct described_place place;
    if (evidence == ANY_CALLER || pc == jvm->vm.call_stub_return)
        return true;
    if (hotspot_is_in(&jvm->vm.interpreter, pc))
        return fp > caller->registers[REGISTER_SP] && is_interpreted_frame(&step->walker, fp);
    if (!jvm_find_blob(jvm, caller->address, &blob))
        return false;
    if (is_thawing_routine(step->jvm, &blob))
        return has_entry_above(step, *caller);
    /* Old return addresses lie about. Java is called by a method, and with an aligned stack. */
    if (evidence == A_DESCRIBED_CALL && (!blob.is_method || caller->registers[REGISTER_SP] % 16))
        return false;
    if (pc == blob.deoptimizer || pc == blob.handle_deoptimizer ||
        (blob.level && jvm_find_place(jvm, &blob, pc, &place) && place.pc == pc))
        return true;
    return (evidence == A_CALL || !blob.level) && jvm_follows_call(jvm, pc);
}

static bool try_rule(struct blob_step *step, struct rule rule, enum evidence evidence)
{
    struct hotspot_walker walker = step->walker;
    struct walk_position caller = *walker.at;
    walker.at = &caller;
    bool has_stepped =
        rule.kind == HOTSPOT_RULE_ADAPTER ? hotspot_step_adapter(&walker)
        : rule.kind == HOTSPOT_RULE_POPPED
            ? hotspot_step_popped(&walker)
            : rule.kind == RULE_OFFSETS &&
                  position_step_by_rule(&caller, &rule, walker.snapshot) == STACK_GOES_ON;
    if (!has_stepped || !is_caller(step, &caller, evidence))
        return false;
    step->result->rule = rule;
    hotspot_note_blob(&caller, &step->blob,
                      step->result->rule_key == hotspot_rule_key(&step->blob, HOTSPOT_WHOLE_BLOB));
    *step->walker.at = caller;
    return true;
}

static struct exit_rules find_exit_rules(const struct blob_step *step)
{
    const struct walk_position *at = step->walker.at;
    return jvm_find_exit_rules(step->jvm, &step->blob, at->address + !at->is_exact, !at->is_exact);
}

static bool try_jumps(struct blob_step *step, const struct exit_rules *exits)
{
    for (size_t i = 0; i < exits->jump_count; i++)
        if (try_rule(step, exits->by_jump[i], A_DESCRIBED_CALL))
            return true;
    return false;
}

static bool step_in_method(struct blob_step *step, enum hotspot_progress progress)
{
    const struct walk_position *at = step->walker.at;
    struct rule usual = hotspot_frame_rule(progress, step->blob.frame_size);
    bool is_plain = hotspot_is_plain(at, &step->blob);
    /* Naming will check the caller, as it does for a stack that the kernel walked. */
    if (is_plain && !at->is_exact) {
        step->result->rule_key = 0;
        return try_rule(step, usual, ANY_CALLER);
    }
    struct exit_rules exits = find_exit_rules(step);
    if (try_rule(step, exits.by_return, A_DESCRIBED_CALL) ||
        try_rule(step, usual, A_DESCRIBED_CALL))
        return true;
    bool is_in_handler = at->address >= step->blob.handlers;
    if (!try_jumps(step, &exits))
        return false;
    /* The deoptimizer pushes its own address as a call would, so the next frame is this one. */
    if (is_in_handler && (at->address + 1 == step->blob.deoptimizer ||
                          at->address + 1 == step->blob.handle_deoptimizer))
        step->result->frame.place = step->result->rule_key = 0;
    return true;
}

static bool step_in_thaw(struct blob_step *step)
{
    uint64_t fp = jvm_find_entry_above(step->jvm, &step->walker);
    uint64_t frame_size = fp + 16 - step->walker.at->registers[REGISTER_SP];
    step->result->rule_key = 0;
    return fp && try_rule(step, hotspot_frame_rule(HOTSPOT_FRAME_WHOLE, frame_size), A_CALL);
}

static bool step_in_stub(struct blob_step *step)
{
    const struct hotspot_blob *blob = &step->blob;
    const struct walk_position *at = step->walker.at;
    struct rule by_frame_pointer = frame_pointer_rule(FRAME_IS_SET);
    if (at->address + 1 == step->jvm->vm.call_stub_return && !at->is_exact)
        return try_rule(step, by_frame_pointer, ANY_CALLER);
    if (is_thawing_routine(step->jvm, blob))
        return step_in_thaw(step);

    const char *name = jvm_stub_name(step->jvm, blob);
    bool is_adapter = strstr(name, "adapters");
    bool only_jumps = strcmp(name, "vtable chunks") == 0 || strcmp(name, "InlineCacheBuffer") == 0;
    if (at->is_exact && (is_adapter || only_jumps)) {
        step->result->rule_key = hotspot_rule_key(blob, HOTSPOT_WHOLE_BLOB);
        return try_rule(step,
                        is_adapter ? (struct rule){.kind = HOTSPOT_RULE_ADAPTER}
                                   : hotspot_frame_rule(HOTSPOT_FRAME_ABSENT, 0),
                        A_DESCRIBED_CALL);
    }

#ifdef MACHINE_X86_64
    /* While an adapter has the JVM mend a call, only a register says where the stack was. */
    if (is_adapter) {
        step->lacks_register = !hotspot_register(at, step->jvm->vm.sender_sp_register);
        step->result->rule_key = 0;
        return try_rule(step,
                        (struct rule){RULE_OFFSETS, 0, step->jvm->vm.sender_sp_register, 0, 8, 0,
                                      -8, BASE_IS_LOST},
                        A_DESCRIBED_CALL);
    }
#endif
    struct rule whole = hotspot_frame_rule(HOTSPOT_FRAME_WHOLE, blob->frame_size);
    if (blob->frame_size && !at->is_exact && try_rule(step, whole, A_CALL))
        return true;
    struct exit_rules exits = find_exit_rules(step);
    /* Only the JVM's routines, which have no frame of a stated size, are called from C++. */
    bool is_certain = !blob->frame_size && !(exits.by_return.flags & RULE_CFA_IS_LOADED);
    if (try_rule(step, exits.by_return, is_certain ? ANY_CALLER : A_CALL) ||
        try_jumps(step, &exits))
        return true;
    /* Its frame may be half built, and a guess would find the return address of an earlier call. */
    if (blob->frame_size && at->is_exact)
        return false;
    /* A stub that has not set the frame pointer leaves it at some interpreted caller's frame. */
    if (is_interpreted_frame(&step->walker, hotspot_register(at, REGISTER_FP)))
        return false;
    /* The barrier at a method's entry pushes one word before it does. */
    struct rule past_a_word = {RULE_OFFSETS, RULE_FP_AT_CFA, REGISTER_FP, 0, 24, -24,
                               -8,           BASE_IS_LOST};
    return try_rule(step, by_frame_pointer, A_CALL) || try_rule(step, past_a_word, A_CALL);
}

/* A full collection since the sample may have unloaded a class, and another taken its place. */
static bool may_be_successor(struct blob_step *step, uint64_t address, uint32_t identity)
{
    struct jvm *jvm = step->jvm;
    uint64_t now = hotspot_full_collections(&step->walker) + 1;
    jvm->full_collections =
        step->walker.at->runtimes.hotspot.full_collections ?: jvm->full_collections ?: now;
    const struct table_entry *earlier = table_find(&jvm->identities, address);
    return jvm->full_collections != now && (!earlier || earlier->value != identity);
}

static bool note_interpreted(struct blob_step *step, struct hotspot_activation found)
{
    uint32_t identity = hotspot_identify(&step->walker, found.method, true);
    if (identity && may_be_successor(step, found.method, identity))
        identity = IDENTITY_OF_NO_METHOD;
    if (identity)
        step->result->frame =
            (struct generated_frame){HOTSPOT_INTERPRETED | found.method, identity, found.bytecode};
    return identity || !found.bytecode;
}

static bool step_in_interpreter(struct blob_step *step)
{
    struct hotspot_activation found;
    return hotspot_step_interpreted(&step->walker, &found) && note_interpreted(step, found);
}

/* What a copy lacks reads as 0, which would pass for the end of the chunks. */
static bool enter_chunk(struct blob_step *step)
{
    return hotspot_enter_chunk(&step->walker) && !step->walker.snapshot->failed_address;
}

static bool step_in_chunk(struct blob_step *step, bool is_interpreted)
{
    struct hotspot_activation found = {0};
    if (!is_interpreted && !step->blob.frame_size)
        return false;
    if (!is_interpreted)
        step->result->frame = hotspot_blob_frame(&step->walker, &step->blob, HOTSPOT_FRAME_WHOLE);
    enum hotspot_thaw outcome = hotspot_step_frozen(&step->walker, step->blob.frame_size, &found);
    return outcome != HOTSPOT_FROZEN_STUCK && note_interpreted(step, found) &&
           (outcome != HOTSPOT_CHUNK_ENDED || enter_chunk(step));
}

/* A copy of the stack has little of the heap, so here this is mostly for a sleeping thread. */
static enum stack_end cross_barrier(struct blob_step *step)
{
    bool has_chunk = hotspot_find_entry(&step->walker) && hotspot_cross_barrier(&step->walker);
    return has_chunk && enter_chunk(step) ? STACK_GOES_ON : STACK_SWITCHED;
}

/* These lay out bare interpreted frames over what is left of older ones, and then fill them in. */
static bool has_led_to_unfilled_frame(struct blob_step *step)
{
    if (!hotspot_is_in(&step->jvm->vm.interpreter, step->walker.at->address))
        return false;
    const char *name = jvm_stub_name(step->jvm, &step->blob);
    return strcmp(name, "DeoptimizationBlob") == 0 || strcmp(name, "UncommonTrapBlob") == 0;
}

static bool step_in_blob(struct blob_step *step)
{
    struct hotspot_walker *walker = &step->walker;
    const struct hotspot_blob *blob = &step->blob;
    enum hotspot_progress progress = hotspot_is_plain(walker->at, blob)
                                         ? hotspot_method_progress(walker, blob)
                                         : HOTSPOT_FRAME_WHOLE;
    step->result->frame = hotspot_blob_frame(walker, blob, progress);
    step->result->rule_key = hotspot_rule_key_at(blob, walker->at);
    return blob->is_method ? step_in_method(step, progress)
                           : step_in_stub(step) && !has_led_to_unfilled_frame(step);
}

static enum stack_end explain_failure(const struct blob_step *step,
                                      const struct walk_position *position)
{
    log_debug("no caller for Java's frame at %#llx, where the code is %016llx", position->address,
              __builtin_bswap64(target_memory_pointer(step->jvm->memory, position->address)) +
                  0ULL);
    /* With these two, the walker starts over and keeps every register. */
    if (step->lacks_register)
        return STACK_BAD_RULE;
    if (!(position->known >> REGISTER_FP & 1))
        return STACK_NO_FRAME_POINTER;
    /* A guess may read anywhere, but a read this close has run off the end of the copy. */
    uint64_t distance = step->walker.snapshot->failed_address - position->registers[REGISTER_SP];
    return distance < TARGET_PAGE_SIZE ? STACK_PAGE_ABSENT : STACK_FRAME_IN_FLUX;
}

enum stack_end jvm_step(struct jvm *jvm, struct snapshot *snapshot, struct walk_position *position,
                        struct generated_step *result)
{
    struct walk_position caller = *position;
    struct blob_step step = {jvm, {&jvm->vm, jvm->memory, &caller, snapshot}, .result = result};
    bool is_interpreted = hotspot_is_in(&jvm->vm.interpreter, position->address);
    if (!is_interpreted &&
        (!jvm_find_blob(jvm, position->address, &step.blob) ||
         (step.blob.is_method && may_be_successor(&step, step.blob.block, step.blob.identity))))
        return STACK_CODE_GONE;
    snapshot->failed_address = 0;
    enum stack_end end = STACK_GOES_ON;
    if (position->runtimes.hotspot.chunk) {
        end = step_in_chunk(&step, is_interpreted) ? STACK_GOES_ON : STACK_SWITCHED;
    } else if (!is_interpreted && hotspot_is_at_barrier(&step.walker, &step.blob)) {
        end = cross_barrier(&step);
    } else if (!(is_interpreted ? step_in_interpreter(&step) : step_in_blob(&step))) {
        result->rule_key = 0;
        end = explain_failure(&step, position);
    }
    if (end == STACK_GOES_ON)
        *position = caller;
    return end;
}
