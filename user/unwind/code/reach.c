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

static bool never_returns(const char *name)
{
    static const char *const names[] = {
        "abort",        "exit",          "_exit",         "_Exit",      "quick_exit",
        "pthread_exit", "err",           "errx",          "longjmp",    "_longjmp",
        "siglongjmp",   "__longjmp_chk", "__assert_fail", "__chk_fail", "__stack_chk_fail",
        "__cxa_throw",  "__cxa_rethrow", "_Unwind_Resume"};
    size_t length = name ? strcspn(name, "@") : 0;
    for (size_t i = 0; length && i < ARRAY_COUNT(names); i++)
        if (strlen(names[i]) == length && memcmp(names[i], name, length) == 0)
            return true;
    return false;
}

bool code_reaches(const struct binary *binary, struct callee_names names, uint64_t label,
                  uint64_t address)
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
        bool returns = effect == EFFECT_CALL && !runs_into_next_function(binary, state.address) &&
                       !never_returns(names.at(names.context, target));
        if (effect == EFFECT_NONE || effect == EFFECT_PADDING || effect == EFFECT_BRANCH || returns)
            vector_push(&paths, state.address);
    }
    return false;
}
