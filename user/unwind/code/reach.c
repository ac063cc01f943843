#include "unwind/code/reach.h"

#include "unwind/code/arch.h"

enum {
    LONGEST_REACH = 32 * 1024
};

/* A call may never return. Then what follows is padding, or a function that starts a frame anew. */
static bool runs_into_next_function(const struct binary *binary, uint64_t address)
{
    struct emulation next = {address, .sp.base = BASE_SP, .fp.base = BASE_FP};
    uint64_t target;
    return arch_emulate(&next, binary_bytes_at(binary, address), &target) == EFFECT_PADDING ||
           (next.fp_spill.place.base == BASE_SP && next.fp_spill.place.offset < 0);
}

bool code_reaches(const struct binary *binary, uint64_t label, uint64_t address)
{
    if (binary->machine != NATIVE_MACHINE || address - label >= LONGEST_REACH)
        return false;
    uint8_t seen[LONGEST_REACH] = {0};
    AUTO_VECTOR u64_vector paths = {0};
    vector_push(&paths, label);
    while (paths.count) {
        uint64_t start = paths.items[--paths.count];
        if (start - label >= LONGEST_REACH || TAKE(seen[start - label], true))
            continue;
        struct emulation state = {.address = start};
        uint64_t target;
        enum instruction_effect effect =
            arch_emulate(&state, binary_bytes_at(binary, start), &target);
        if (start <= address && address < state.address)
            return true;
        if (effect == EFFECT_BRANCH || effect == EFFECT_JUMP)
            vector_push(&paths, target);
        if (effect == EFFECT_NONE || effect == EFFECT_PADDING || effect == EFFECT_BRANCH ||
            (effect == EFFECT_CALL && !runs_into_next_function(binary, state.address)))
            vector_push(&paths, state.address);
    }
    return false;
}
