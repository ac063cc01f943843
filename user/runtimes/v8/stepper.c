#include "runtimes/v8/stepper.h"

#include "runtimes/v8/builtins.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/heap.h"

static bool is_interpreting(struct v8_engine *engine, uint64_t address)
{
    const struct v8_builtin *builtin = v8_find_builtin(engine, address, false, &(uint64_t){0});
    return builtin && builtin->role == V8_RUNS_FUNCTIONS;
}

/*
 * The function is read later than the stack was, and another may have taken its place. Bytecodes
 * seldom move, and only their own function has them. If they are gone, nothing vouches for it.
 */
static void check_function(struct v8_engine *engine, struct v8_walker *walker,
                           struct generated_frame *frame)
{
    uint64_t shared = V8_ADDRESS(frame->position);
    uint64_t bytecodes = v8_slot(walker, V8_BYTECODES_SLOT);
    if (!(shared & 1))
        return;
    if (!v8_is_a(engine, bytecodes, V8_BYTECODE_TYPE)) {
        if (v8_is_reference(bytecodes) && is_interpreting(engine, walker->at->address))
            frame->position += V8_LOST_FUNCTION - shared;
        return;
    }
    if (v8_bytecodes_of(engine, shared) == bytecodes) {
        table_insert(&engine->owners, bytecodes)->value = shared;
        return;
    }
    const struct table_entry *owner = table_find(&engine->owners, bytecodes);
    bool is_known = owner && v8_bytecodes_of(engine, owner->value) == bytecodes;
    /* Optimized code may have left a callee's bytecodes there, and naming checks its identity. */
    if (is_known && V8_BYTECODE_OFFSET(frame->identity))
        frame->identity = (uint64_t)v8_identity_of(engine, owner->value) << 32 |
                          V8_BYTECODE_OFFSET(frame->identity);
    frame->position += (is_known ? owner->value : V8_LOST_FUNCTION) - shared;
}

enum stack_end v8_step_frame(void *instance, struct snapshot *snapshot,
                             struct walk_position *position, struct generated_step *step)
{
    struct v8_engine *engine = instance;
    struct v8_walker walker = {&engine->vm, engine->memory, &(struct v8_memo){0}, position,
                               snapshot};
    struct rule rule;
    if (position->is_exact && v8_describe_bare_leaf(&walker, &step->frame, &rule))
        return position_step_by_rule(position, &rule, snapshot);
    if (!v8_has_frame_pointer(position))
        return STACK_NO_FRAME_POINTER;
    v8_describe_frame(&walker, &step->frame);
    check_function(engine, &walker, &step->frame);
    if (position->is_exact)
        v8_describe_twin(&walker, &step->frame, &step->caller);
    rule = v8_frame_rule(&walker);
    return position_step_by_rule(position, &rule, snapshot);
}
