#include "unwind/code/helpers.h"

#include "base/memory.h"
#include "unwind/code/arch.h"

enum {
    MAX_DEPTH = 3
};

static bool returns(struct code_view view, uint64_t function, int *budget, int depth)
{
    struct emulation state = {function, .sp.base = BASE_SP, .fp.base = BASE_FP};
    /* It takes no branch, so a second jump back to one place is a loop that it cannot leave. */
    for (uint64_t last_jump = 0; depth < MAX_DEPTH && (*budget)-- > 0;) {
        uint64_t target;
        enum instruction_effect effect =
            arch_emulate(&state, code_at(view, state.address), &target);
        if (effect == EFFECT_RETURN)
            return arch_is_return(code_at(view, state.address - RETURN_SIZE)) &&
                   symbolic_equal(state.sp, (struct symbolic){.base = BASE_SP});
        if (effect == EFFECT_DEAD_END || effect == EFFECT_COMPUTED_JUMP ||
            (effect == EFFECT_CALL &&
             (target == state.address || !returns(view, target, budget, depth + 1))))
            break;
        if (effect == EFFECT_JUMP && target < state.address && TAKE(last_jump, target) == target)
            break;
        if (effect == EFFECT_JUMP)
            state.address = target;
    }
    return false;
}

bool helper_returns(struct code_view view, uint64_t function, int *budget)
{
    return returns(view, function, budget, 0);
}
