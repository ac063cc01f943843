#include "runtimes/hotspot/stepper.h"

#include "runtimes/hotspot/blobs.h"
#include "runtimes/hotspot/code_paths.h"
#include "runtimes/hotspot/walker.h"

struct blob_step {
    struct jvm *jvm;
    struct hotspot_walker walker;
    struct hotspot_blob blob;
    struct generated_step *result;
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
        rule.kind == HOTSPOT_RULE_ADAPTER
            ? hotspot_step_adapter(&walker)
            : rule.kind == RULE_OFFSETS &&
                  position_step_by_rule(&caller, &rule, walker.snapshot) == STACK_GOES_ON;
    if (!has_stepped || !is_caller(step, &caller, evidence))
        return false;
    step->result->rule = rule;
    hotspot_note_callee(&caller, step->blob.is_method ? HOTSPOT_CALLEE_JAVA : HOTSPOT_CALLEE_STUB);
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
    return try_rule(step, exits.by_return, A_DESCRIBED_CALL) ||
           try_rule(step, usual, A_DESCRIBED_CALL) || try_jumps(step, &exits);
}

static bool step_in_stub(struct blob_step *step)
{
    const struct hotspot_blob *blob = &step->blob;
    const struct walk_position *at = step->walker.at;
    struct rule by_frame_pointer = frame_pointer_rule(FRAME_IS_SET);
    if (at->address + 1 == step->jvm->vm.call_stub_return && !at->is_exact)
        return try_rule(step, by_frame_pointer, ANY_CALLER);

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

    struct rule whole = hotspot_frame_rule(HOTSPOT_FRAME_WHOLE, blob->frame_size);
    if (blob->frame_size && !at->is_exact && try_rule(step, whole, A_CALL))
        return true;
    struct exit_rules exits = find_exit_rules(step);
    /* Only the JVM's routines, which have no frame of a stated size, are called from C++. */
    if (try_rule(step, exits.by_return, blob->frame_size ? A_CALL : ANY_CALLER) ||
        try_jumps(step, &exits) || (blob->frame_size && try_rule(step, whole, A_CALL)))
        return true;
    /* A stub that has not set the frame pointer leaves it at some interpreted caller's frame. */
    return !is_interpreted_frame(&step->walker, hotspot_register(at, REGISTER_FP)) &&
           try_rule(step, by_frame_pointer, A_CALL);
}

static bool step_in_interpreter(struct hotspot_walker *walker, struct generated_step *step)
{
    struct hotspot_activation found;
    if (!hotspot_step_interpreted(walker, &found))
        return false;
    uint32_t identity = hotspot_identify(walker, found.method, true);
    if (identity)
        step->frame =
            (struct generated_frame){HOTSPOT_INTERPRETED | found.method, identity, found.bytecode};
    return identity || !found.bytecode;
}

static bool step_in_blob(struct blob_step *step)
{
    struct hotspot_walker *walker = &step->walker;
    const struct hotspot_blob *blob = &step->blob;
    enum hotspot_progress progress = hotspot_is_plain(walker->at, blob)
                                         ? hotspot_method_progress(walker, blob)
                                         : HOTSPOT_FRAME_WHOLE;
    step->result->frame = hotspot_blob_frame(walker, blob, progress);
    step->result->rule_key = hotspot_rule_key(blob, walker->at->address);
    return blob->is_method ? step_in_method(step, progress) : step_in_stub(step);
}

enum stack_end jvm_step(struct jvm *jvm, struct snapshot *snapshot, struct walk_position *position,
                        struct generated_step *result)
{
    struct walk_position caller = *position;
    struct blob_step step = {jvm, {&jvm->vm, jvm->memory, &caller, snapshot}, .result = result};
    bool is_interpreted = hotspot_is_in(&jvm->vm.interpreter, position->address);
    if (!is_interpreted && !jvm_find_blob(jvm, position->address, &step.blob))
        return STACK_CODE_GONE;
    snapshot->failed_address = 0;
    if (is_interpreted ? step_in_interpreter(&step.walker, result) : step_in_blob(&step)) {
        *position = caller;
        return STACK_GOES_ON;
    }
    result->rule_key = 0;
    log_debug("no caller for Java's frame at %#llx, where the code is %016llx", position->address,
              __builtin_bswap64(target_memory_pointer(jvm->memory, position->address)) + 0ULL);
    if (!(position->known >> REGISTER_FP & 1))
        return STACK_NO_FRAME_POINTER;
    bool is_copy_short =
        !position->is_exact && snapshot->failed_address > position->registers[REGISTER_SP] &&
        snapshot->failed_address - position->registers[REGISTER_SP] < TARGET_PAGE_SIZE;
    return is_copy_short ? STACK_PAGE_ABSENT : STACK_FRAME_IN_FLUX;
}
