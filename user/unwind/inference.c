#include "unwind/inference.h"

#include "base/table.h"
#include "unwind/arch.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    MAX_PATHS = 64,
    MAX_FRAME_SIZE = 1 << 30,
};

struct search {
    const struct binary *binary;
    struct cfi *cfi;
    struct table visited;
    size_t path_count;
    struct emulation paths[MAX_PATHS];
};

static bool rule_at_return(const struct emulation *emulation, struct rule *rule)
{
    struct symbolic cfa = symbolic_add(emulation->sp, CALL_PUSHES);
    struct symbolic caller =
        CALL_PUSHES ? emulation_load(emulation, emulation->sp) : emulation->link;
    if ((cfa.base != BASE_SP && cfa.base != BASE_FP) || cfa.offset < CALL_PUSHES ||
        cfa.offset > MAX_FRAME_SIZE)
        return false;
    /*
     * Calls are made on a 16-byte boundary. If this one seems not to be, it was a call that never
     * returns, and the path has run on into the next function.
     */
    if (emulation->sp_at_call.base == cfa.base && (cfa.offset - emulation->sp_at_call.offset) % 16)
        return false;

    *rule =
        (struct rule){RULE_OFFSETS, .cfa_register = cfa.base == BASE_SP ? REGISTER_SP : REGISTER_FP,
                      .cfa_offset = cfa.offset};
    if (symbolic_equal(caller, (struct symbolic){.base = BASE_LINK}))
        rule->flags = RULE_RETURN_IN_LINK;
    else if (caller.is_loaded && caller.base == cfa.base)
        rule->return_offset = caller.offset - cfa.offset;
    else
        return false;

    if (emulation->fp.is_loaded && emulation->fp.base == cfa.base) {
        rule->flags |= RULE_FP_AT_CFA;
        rule->fp_offset = emulation->fp.offset - cfa.offset;
    } else if (!symbolic_equal(emulation->fp, (struct symbolic){.base = BASE_FP})) {
        rule->flags |= RULE_FP_IS_LOST;
    }
    return true;
}

/* Whether a jump there is a tail call: described code, entered with no frame. */
static bool is_function_entry(struct search *search, uint64_t address)
{
    struct cfi_row row;
    return cfi_row_at(search->cfi, address, &row) &&
           (row.cfa_expression.data ||
            (row.cfa_register == REGISTER_SP && row.cfa_offset == CALL_PUSHES));
}

static bool follow_path(struct search *search, struct emulation emulation, struct rule *rule)
{
    while (search->visited.count < MAX_INSTRUCTIONS &&
           !table_insert(&search->visited, emulation.address)->value++) {
        uint64_t target;
        enum instruction_effect effect =
            arch_emulate(&emulation, binary_bytes_at(search->binary, emulation.address), &target);
        if (effect == EFFECT_DEAD_END)
            break;
        if (effect == EFFECT_RETURN || (effect == EFFECT_JUMP && is_function_entry(search, target)))
            return rule_at_return(&emulation, rule);
        if (effect == EFFECT_JUMP) {
            emulation.address = target;
        } else if (effect == EFFECT_BRANCH && search->path_count < MAX_PATHS) {
            search->paths[search->path_count] = emulation;
            search->paths[search->path_count++].address = target;
        }
    }
    return false;
}

bool infer_rule(const struct binary *binary, struct cfi *cfi, uint64_t address, bool is_after_call,
                struct rule *rule)
{
    struct search search = {binary, cfi, .path_count = 1};
    search.paths[0] = (struct emulation){
        .address = address,
        .sp = {.base = BASE_SP},
        .fp = {.base = BASE_FP},
        .link = {.base = is_after_call ? BASE_UNKNOWN : BASE_LINK},
        .sp_at_call = {.base = is_after_call ? BASE_SP : BASE_UNKNOWN},
    };
    bool is_found = false;
    while (!is_found && search.path_count)
        is_found = follow_path(&search, search.paths[--search.path_count], rule);
    table_deinit(&search.visited);
    return is_found;
}
