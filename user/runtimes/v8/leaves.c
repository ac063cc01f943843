#include "runtimes/v8/leaves.h"

#include <sys/param.h>

#include "unwind/code/arch.h"

enum {
    MOST_INSTRUCTIONS = 512,
    MOST_INSTRUCTIONS_TO_A_STOP = 64,
    LONGEST_INSTRUCTION = 15,
};

struct search {
    const struct v8_engine *engine;
    uint64_t start;
    uint64_t size;
    struct table visited;
    u64_vector branches;
};

/* Each instruction is judged alone. */
static enum instruction_effect judge(const struct v8_engine *engine, uint64_t address, uint64_t end,
                                     struct emulation *after, uint64_t *target)
{
    uint8_t code[LONGEST_INSTRUCTION];
    size_t size = MIN(sizeof(code), end - address);
    *after =
        (struct emulation){address, .sp.base = BASE_SP, .fp.base = BASE_FP, .link.base = BASE_LINK};
    if (!target_memory_read(engine->memory, address, code, size))
        return EFFECT_DEAD_END;
    enum instruction_effect effect = arch_emulate(after, (struct span){code, size}, target);
    /* On arm64, V8 takes any jump through the registers that the ABI has for tail calls. */
    return effect == EFFECT_RETURN && !CALL_PUSHES && code[2] != 0x5f ? EFFECT_DEAD_END : effect;
}

static bool has_called(const struct emulation *after)
{
    return after->sp_at_call.base != BASE_UNKNOWN || after->link.base == BASE_UNKNOWN;
}

static enum v8_leaf_state follow_path(struct search *search, uint64_t address)
{
    while (address - search->start < search->size) {
        if (search->visited.count >= MOST_INSTRUCTIONS ||
            table_insert(&search->visited, address)->value++)
            return V8_LEAF_UNKNOWN;
        struct emulation after;
        uint64_t target;
        enum instruction_effect effect =
            judge(search->engine, address, search->start + search->size, &after, &target);
        if (after.fp.is_loaded)
            return V8_LEAF_LEAVES_FRAME;
        if (after.fp.base == BASE_SP)
            return V8_LEAF_BUILDS_FRAME;
        if (has_called(&after))
            return V8_LEAF_CALLS;
        if (effect == EFFECT_RETURN)
            return V8_LEAF_RETURNS;
        if (effect == EFFECT_DEAD_END)
            break;
        if (effect == EFFECT_BRANCH)
            vector_push(&search->branches, target);
        address = effect == EFFECT_JUMP ? target : after.address;
    }
    return V8_LEAF_JUMPS_AWAY;
}

enum v8_leaf_state v8_examine_leaf(const struct v8_engine *engine, uint64_t address, uint64_t start,
                                   uint64_t size)
{
    struct search search = {engine, start, .size = size};
    enum v8_leaf_state best = V8_LEAF_UNKNOWN;
    vector_push(&search.branches, address);
    while (search.branches.count && best < V8_LEAF_RETURNS) {
        enum v8_leaf_state state =
            follow_path(&search, search.branches.items[--search.branches.count]);
        best = MAX(best, state);
    }
    table_deinit(&search.visited);
    vector_deinit(&search.branches);
    return best;
}

void v8_list_stops(const struct v8_engine *engine, uint64_t address, uint64_t start, uint64_t size,
                   u64_vector *stops)
{
    for (int i = 0; i < MOST_INSTRUCTIONS_TO_A_STOP && address - start < size; i++) {
        struct emulation after;
        uint64_t target;
        enum instruction_effect effect = judge(engine, address, start + size, &after, &target);
        if (effect == EFFECT_RETURN || effect == EFFECT_DEAD_END)
            return;
        if (has_called(&after))
            vector_push(stops, after.address);
        if (effect == EFFECT_BRANCH && target - start >= size)
            vector_push(stops, target);
        address = effect == EFFECT_JUMP ? target : after.address;
    }
}
