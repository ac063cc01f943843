#include "unwind/code/inference.h"

#include "base/table.h"
#include "unwind/code/arch.h"
#include "unwind/code/helpers.h"

enum {
    MAX_INSTRUCTIONS = 4096, /* in each direction */
    /* After so many without a call it is in unrolled code, and skips ahead where it can. */
    INSTRUCTIONS_BEFORE_HASTE = 256,
    MAX_ASSEMBLY_INSTRUCTIONS = 16384,
    MAX_PATHS = 64,
    USUAL_VISITS = 512,
    MAX_ENTRY_DISTANCE = 1024,
    MAX_FRAME_SIZE = 1 << 30,
    CALL_ALIGNMENT = 16,
    WORK_PER_INSTRUCTION = 16,
};

/* The paths that lead from one address, each instruction on no more than one. */
struct search {
    struct code_view view;
    struct cfi *cfi; /* NULL for generated code, which keeps to no convention */
    uint64_t goal;   /* an address, or 0 for a return */
    uint64_t last_helper;
    int budget;
    bool ignores_cfi;
    bool expects_assembly; /* which keeps its stack pointer anywhere, and calls helpers unaligned */
    bool stops_at_calls;
    bool has_passed_call;
    bool has_dead_end;
    bool has_pushed_return;
    bool is_frameless;
    bool may_be_frameless;
    bool returns_by_register;
    struct rule rule_at_prologue;
    struct rule rule_at_computed_jump; /* the first, taken for a tail call */
    struct emulation exit;             /* the first jump out of the view */
    struct table visited;
    size_t path_count;
    struct emulation paths[MAX_PATHS];
};

/* Whether a jump there is a tail call: described code, entered with no frame. */
static bool is_function_entry(struct search *search, uint64_t address)
{
    struct cfi_row row;
    return !search->ignores_cfi && cfi_row_at(search->cfi, address, &row) &&
           (row.cfa_expression.data ||
            (row.cfa_register == REGISTER_SP && row.cfa_offset == CALL_PUSHES));
}

/*
 * Calls are made on a 16-byte boundary. If the last seems not to be, then the path has run through
 * a call that never returns, from one function into the next.
 */
static bool was_call_aligned(const struct search *search, const struct emulation *emulation,
                             struct symbolic boundary)
{
    return !search->cfi || emulation->sp_at_call.base != boundary.base ||
           (boundary.offset - emulation->sp_at_call.offset) % CALL_ALIGNMENT == 0;
}

static bool may_go_on(struct search *search)
{
    return search->budget-- > 0 && (!search->cfi || cfi_spend(search->cfi, WORK_PER_INSTRUCTION));
}

static bool is_helper(struct search *search, uint64_t function)
{
    if (function && function == search->last_helper)
        return true;
    int budget = search->budget;
    bool returns = helper_returns(search->view, function, &search->budget);
    search->last_helper = returns ? function : 0;
    return cfi_spend(search->cfi, (size_t)(budget - search->budget) * WORK_PER_INSTRUCTION) &&
           returns;
}

/* The other way is kept for later. */
static void take_branch(struct search *search, struct emulation *emulation, uint64_t target)
{
    bool skips_ahead = search->cfi && !search->goal && target > emulation->address &&
                       search->visited.count > INSTRUCTIONS_BEFORE_HASTE &&
                       !search->has_passed_call;
    if (search->path_count < MAX_PATHS) {
        search->paths[search->path_count] = *emulation;
        search->paths[search->path_count++].address = skips_ahead ? emulation->address : target;
    }
    if (skips_ahead)
        emulation->address = target;
}

/* Code has no frame if it returns, or builds one, with the frame pointer untouched. */
static void note_missing_frame(struct search *search, struct emulation now,
                               enum instruction_effect effect)
{
    const struct symbolic untouched = {.base = BASE_FP};
    if (effect == EFFECT_COMPUTED_JUMP && !search->rule_at_computed_jump.kind)
        infer_rule_at_return(&now, &search->rule_at_computed_jump);
    if (now.sp_at_call.base != BASE_UNKNOWN)
        return;
    search->is_frameless |= effect == EFFECT_RETURN && symbolic_equal(now.fp, untouched);
    search->may_be_frameless |= effect == EFFECT_COMPUTED_JUMP && symbolic_equal(now.fp, untouched);
    search->returns_by_register |=
        CALL_PUSHES && effect == EFFECT_RETURN && now.sp.base == BASE_SP && now.sp.offset < 0;
    if (!symbolic_equal(now.fp, now.fp_spill.place) ||
        !symbolic_equal(now.fp_spill.value, untouched))
        return;
    search->is_frameless = true;
    now.sp = symbolic_add(now.fp, sizeof(uint64_t));
    now.fp = untouched;
    if (CALL_PUSHES)
        infer_rule_at_return(&now, &search->rule_at_prologue);
}

static bool follow_path(struct search *search, struct emulation *emulation)
{
    const struct symbolic cfa_at_entry = {BASE_SP, .offset = CALL_PUSHES};
    while (may_go_on(search) && !table_insert(&search->visited, emulation->address)->value++) {
        if (search->goal && (!was_call_aligned(search, emulation, cfa_at_entry) ||
                             emulation->address == search->goal))
            return was_call_aligned(search, emulation, cfa_at_entry);
        uint64_t target;
        struct symbolic earlier_call = emulation->sp_at_call;
        uint16_t unwritten = emulation->unwritten;
        struct span code = code_at(search->view, emulation->address);
        if (!code.data && !search->exit.address)
            search->exit = *emulation;
        enum instruction_effect effect = arch_emulate(emulation, code, &target);
        bool is_dead_end = effect == EFFECT_DEAD_END || effect == EFFECT_COMPUTED_JUMP;
        search->has_dead_end |= is_dead_end;
        search->has_passed_call |= effect == EFFECT_CALL;
        /* If a register has the stack pointer after a helper, the helper must have kept it. */
        if (effect == EFFECT_CALL && search->expects_assembly && target != emulation->address &&
            is_helper(search, target)) {
            emulation->sp_at_call = earlier_call;
            emulation->unwritten = unwritten & ~RESULT_REGISTER;
        }
        note_missing_frame(search, *emulation, effect);
        if (is_dead_end || (effect == EFFECT_CALL && search->stops_at_calls) ||
            !was_call_aligned(search, emulation, earlier_call))
            break;
        if (effect == EFFECT_RETURN || (effect == EFFECT_JUMP && is_function_entry(search, target)))
            return !search->goal;
        if (effect == EFFECT_JUMP)
            emulation->address = target;
        else if (effect == EFFECT_BRANCH)
            take_branch(search, emulation, target);
    }
    return false;
}

static void begin_search(struct search *search, uint64_t address, bool is_after_call)
{
    table_reset(&search->visited, USUAL_VISITS);
    search->path_count = 1;
    search->paths[0] = (struct emulation){
        .address = address,
        .sp = {.base = BASE_SP},
        .fp = {.base = BASE_FP},
        .link = {.base = is_after_call ? BASE_UNKNOWN : BASE_LINK},
        .sp_at_call = {.base = is_after_call ? BASE_SP : BASE_UNKNOWN},
        .unwritten = search->expects_assembly ? STACK_KEEPERS : 0,
        .clean_slots = search->expects_assembly ? UINT64_MAX : 0,
    };
}

/* Gives the state at the end of the next path that reaches the goal. */
static bool next_arrival(struct search *search, struct emulation *emulation)
{
    while (search->path_count) {
        *emulation = search->paths[--search->path_count];
        if (follow_path(search, emulation))
            return true;
    }
    return false;
}

/* `caller` and `fp` say where those are, in terms of the same register as `cfa`. */
static bool make_rule(struct symbolic cfa, struct symbolic caller, struct symbolic fp,
                      struct rule *rule)
{
    if (cfa.base == BASE_UNKNOWN || cfa.base == BASE_LINK || cfa.offset < CALL_PUSHES ||
        cfa.offset > MAX_FRAME_SIZE)
        return false;
    unsigned base = cfa.base >= BASE_OTHER ? cfa.base - BASE_OTHER
                    : cfa.base == BASE_FP  ? REGISTER_FP
                                           : REGISTER_SP;
    *rule = (struct rule){RULE_OFFSETS, .cfa_register = base, .cfa_offset = cfa.offset};
    if (symbolic_equal(caller, (struct symbolic){.base = BASE_LINK}))
        rule->flags = RULE_RETURN_IN_LINK;
    else if (caller.is_loaded && caller.base == cfa.base &&
             is_return_offset(caller.offset - cfa.offset))
        rule->return_offset = caller.offset - cfa.offset;
    else
        return false;

    if (fp.is_loaded && fp.base == cfa.base) {
        rule->flags |= RULE_FP_AT_CFA;
        rule->fp_offset = fp.offset - cfa.offset;
    } else if (!symbolic_equal(fp, (struct symbolic){.base = BASE_FP})) {
        rule->flags |= RULE_FP_IS_LOST;
    }
    return true;
}

bool infer_rule_at_return(const struct emulation *end, struct rule *rule)
{
    struct rule made;
    if (!make_rule(symbolic_add(end->sp, CALL_PUSHES),
                   CALL_PUSHES ? emulation_load(end, end->sp) : end->link, end->fp, &made))
        return false;
    if (end->sp.base == BASE_SAVED_SP) {
        if (made.cfa_offset > UINT8_MAX || made.cfa_offset % sizeof(uint64_t) ||
            (uint64_t)end->saved_sp_place.offset > MAX_FRAME_SIZE)
            return false;
        made.flags |= RULE_CFA_IS_LOADED;
        made.cfa_addend = TAKE(made.cfa_offset, end->saved_sp_place.offset);
    }
    *rule = made;
    return true;
}

static bool infer_from_return(struct search *search, uint64_t address, bool is_after_call,
                              struct rule *rule)
{
    struct emulation end;
    bool is_found = false;
    for (begin_search(search, address, is_after_call); next_arrival(search, &end);) {
        search->has_pushed_return |=
            CALL_PUSHES &&
            symbolic_equal(end.sp, (struct symbolic){BASE_SP, .offset = -CALL_PUSHES});
        if (!was_call_aligned(search, &end, symbolic_add(end.sp, CALL_PUSHES)) ||
            !infer_rule_at_return(&end, rule))
            continue;
        is_found = true;
        /* A call with no frame around it may never return, and the next stub's return follows. */
        if (!symbolic_equal(end.sp, end.sp_at_call))
            break;
    }
    return is_found;
}

/* Where a register's first value is: in its spill, as seen from `entry_sp`, or else in itself. */
static struct symbolic first_value(struct symbolic entry_sp, struct spill spill,
                                   struct symbolic value)
{
    if (spill.place.base != BASE_SP)
        return value;
    return (struct symbolic){entry_sp.base, true, entry_sp.offset + spill.place.offset};
}

bool rule_since_entry(const struct emulation *now, struct rule *rule)
{
    struct symbolic entry_sp = {BASE_SP, .offset = -now->sp.offset};
    if (now->sp.base != BASE_SP || now->sp.is_loaded) {
        if (now->fp.base != BASE_SP || now->fp.is_loaded)
            return false;
        entry_sp = (struct symbolic){BASE_FP, .offset = -now->fp.offset};
    }
    struct spill link = CALL_PUSHES ? (struct spill){.place.base = BASE_SP} : now->link_spill;
    struct symbolic fp = now->fp.base == BASE_FP ? now->fp : (struct symbolic){0};
    return make_rule(symbolic_add(entry_sp, CALL_PUSHES), first_value(entry_sp, link, now->link),
                     first_value(entry_sp, now->fp_spill, fp), rule);
}

/*
 * A start inside the function misses some of its frame, so the largest frame is the true one. None
 * at all is what any landing pad or cold part would give, and is not believed.
 */
static bool infer_from_entry(struct search *search, uint64_t address, struct rule *rule)
{
    bool is_found = false;
    search->goal = address;
    search->budget = MAX_INSTRUCTIONS;
    for (uint64_t entry = address; address - entry < MAX_ENTRY_DISTANCE && search->budget > 0;
         entry--) {
        if (!arch_may_start_function(search->view, entry))
            continue;
        struct emulation now;
        struct rule candidate;
        begin_search(search, entry, false);
        if (next_arrival(search, &now) && rule_since_entry(&now, &candidate) &&
            candidate.cfa_offset > (is_found ? rule->cfa_offset : CALL_PUSHES)) {
            *rule = candidate;
            is_found = true;
        }
    }
    return is_found;
}

static bool infer_in_assembly(const struct binary *binary, struct cfi *cfi, uint64_t address,
                              bool is_after_call, struct rule *rule)
{
    struct search search = {code_view_of(binary), cfi, .budget = MAX_ASSEMBLY_INSTRUCTIONS,
                            .expects_assembly = true};
    uint64_t callee;
    bool is_after_helper = is_after_call && arch_follows_call(search.view, address, &callee) &&
                           callee && is_helper(&search, callee);
    bool is_found = infer_from_return(&search, address, is_after_call && !is_after_helper, rule);
    table_deinit(&search.visited);
    return is_found;
}

bool infer_rule(const struct binary *binary, struct cfi *cfi, uint64_t address, bool is_after_call,
                struct rule *rule)
{
    struct search search = {code_view_of(binary), cfi, .budget = MAX_INSTRUCTIONS};
    bool is_found =
        infer_from_return(&search, address, is_after_call, rule) ||
        (STACK_KEEPERS != 0 && infer_in_assembly(binary, cfi, address, is_after_call, rule));
    /* It has saved nothing, so its caller's stack pointer may be in any register. */
    if (is_found && CALL_PUSHES && !rule->flags && rule->cfa_register == REGISTER_SP &&
        rule->cfa_offset == CALL_PUSHES)
        rule->flags = RULE_KEEPS_REGISTERS;
    /* Code that ends in a computed jump, as an interpreter's does, was not entered by a call. */
    if (!is_found && !search.returns_by_register && (is_after_call || !search.has_dead_end))
        is_found = infer_from_entry(&search, address, rule);
    table_deinit(&search.visited);
    return is_found;
}

bool infer_rule_from_return(const struct binary *binary, struct cfi *cfi, uint64_t address,
                            bool is_after_call, struct rule *rule)
{
    struct search search = {code_view_of(binary), cfi, .budget = MAX_INSTRUCTIONS,
                            .ignores_cfi = true};
    bool is_found = infer_from_return(&search, address, is_after_call, rule);
    table_deinit(&search.visited);
    return is_found;
}

struct inferred_frame infer_helper_frame(const struct binary *binary, struct cfi *cfi,
                                         uint64_t address)
{
    struct search search = {code_view_of(binary), cfi, .budget = MAX_INSTRUCTIONS};
    infer_from_return(&search, address, false, &(struct rule){0});
    table_deinit(&search.visited);
    struct rule rule =
        search.rule_at_prologue.kind ? search.rule_at_prologue : search.rule_at_computed_jump;
    if (search.returns_by_register || rule.flags & RULE_FP_IS_LOST)
        rule = (struct rule){0};
    return (struct inferred_frame){rule, .is_frameless = search.is_frameless ||
                                                         search.may_be_frameless ||
                                                         search.returns_by_register};
}

struct inferred_frame infer_generated_frame(struct code_view view, uint64_t address,
                                            bool is_after_call)
{
    if (!is_after_call && arch_awaits_frame(view, address))
        return (struct inferred_frame){frame_pointer_rule(FRAME_IS_ABSENT), .is_frameless = true};
    struct search search = {view, .budget = MAX_INSTRUCTIONS, .ignores_cfi = true};
    struct inferred_frame frame = {0};
    /* A call may never return, and then the next stub's code follows. */
    search.stops_at_calls = true;
    bool is_found = infer_from_return(&search, address, is_after_call, &frame.rule);
    search.stops_at_calls = false;
    search.budget = MAX_INSTRUCTIONS;
    if (!is_found && !infer_from_return(&search, address, is_after_call, &frame.rule))
        frame.rule = search.rule_at_prologue;
    frame.is_frameless = search.is_frameless;
    if (!frame.rule.kind && search.exit.address) {
        frame.exit = search.exit.address;
        infer_rule_at_return(&search.exit, &frame.rule_at_exit);
    }
    frame.borrows_frame = !frame.rule.kind && search.has_pushed_return;
    table_deinit(&search.visited);
    return frame;
}
