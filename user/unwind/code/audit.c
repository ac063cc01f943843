#include "unwind/code/audit.h"

#include "unwind/code/arch.h"
#include "unwind/code/inference.h"

/*
 * For the first byte of each instruction that was run, `seen` holds its length, and above that its
 * frame: FRAME_UNKNOWN or a description. For any other byte it holds 0.
 */
enum {
    LENGTH_BITS = 4,
    FRAME_UNKNOWN = 1 << LENGTH_BITS,
    LENGTH_MASK = FRAME_UNKNOWN - 1,
};

struct audit {
    struct auditor *auditor;
    const ranged_rules *stated;
    uint64_t start;
    uint64_t size;
    struct span code; /* it goes on past the function */
    bool is_void;
    bool switches_stacks; /* so the stack pointer may come back from where it was not followed */
    struct emulation at_computed_jump; /* the last that had a frame */
    const struct rule *stated_at_computed_jump;
    /* A rule that stays the same although the stack pointer has moved by an unknown amount. */
    const struct ranged_rule *overtaken;
};

void auditor_deinit(struct auditor *auditor)
{
    vector_deinit(&auditor->seen);
    vector_deinit(&auditor->paths);
    vector_deinit(&auditor->disproved);
    vector_deinit(&auditor->corrections);
}

static bool is_on_stack(struct symbolic value)
{
    return value.base == BASE_SP && !value.is_loaded;
}

static bool is_first_value(struct symbolic value, enum symbolic_base base)
{
    return symbolic_equal(value, (struct symbolic){.base = base});
}

static bool is_saved(struct spill spill, enum symbolic_base base)
{
    return is_on_stack(spill.place) && is_first_value(spill.value, base);
}

/* It points at where its first value is saved, so it is no ordinary pointer into the stack. */
static bool has_frame_pointer(const struct emulation *state)
{
    return is_saved(state->fp_spill, BASE_FP) && symbolic_equal(state->fp, state->fp_spill.place);
}

/* Any other rule was written by someone who meant it. */
static bool is_plain(const struct rule *rule)
{
    return rule->kind == RULE_OFFSETS && !(rule->flags & RULE_CFA_IS_LOADED) &&
           (rule->cfa_register == REGISTER_SP || rule->cfa_register == REGISTER_FP) &&
           (!CALL_PUSHES || rule->return_offset == -CALL_PUSHES);
}

static bool contradicts(const struct emulation *state, const struct rule *rule)
{
    if (!is_plain(rule))
        return false;
    struct symbolic base = rule->cfa_register == REGISTER_SP ? state->sp : state->fp;
    if (is_on_stack(base)                   ? base.offset + rule->cfa_offset != CALL_PUSHES
        : rule->cfa_register == REGISTER_SP ? has_frame_pointer(state)
                                            : is_first_value(base, BASE_FP))
        return true;
    bool states_fp = rule->flags & (RULE_FP_AT_CFA | RULE_FP_AT_FP | RULE_FP_IS_LOST);
    return (!states_fp && !is_first_value(state->fp, BASE_FP) &&
            is_saved(state->fp_spill, BASE_FP)) ||
           ((rule->flags & RULE_RETURN_IN_LINK) && !is_first_value(state->link, BASE_LINK) &&
            is_saved(state->link_spill, BASE_LINK));
}

/* Paths that meet may differ in what they took with alloca, if the frame does not rest on that. */
static uint32_t describe_frame(const struct emulation *state, const struct rule *stated)
{
    if (stated->cfa_register == REGISTER_FP && has_frame_pointer(state))
        return (uint32_t)(4 - 2 * state->fp.offset + 1) << LENGTH_BITS;
    return is_on_stack(state->sp) && is_plain(stated) && state->sp.offset <= 0
               ? (uint32_t)(4 - 2 * state->sp.offset) << LENGTH_BITS
               : FRAME_UNKNOWN;
}

/* Fails if the code does not show a better rule. */
static bool find_correction(struct emulation state, const struct rule *stated, struct rule *rule)
{
    if (stated->cfa_register == REGISTER_FP && has_frame_pointer(&state))
        state.sp = (struct symbolic){0};
    if (!rule_since_entry(&state, rule))
        return false;
    if (rule->cfa_register == stated->cfa_register && rule->cfa_offset == stated->cfa_offset)
        rule->base_slot = stated->base_slot;
    return true;
}

/* Returns whether the path goes on. */
static bool note_effect(struct audit *audit, struct emulation *state, const struct rule *stated,
                        enum instruction_effect effect, uint64_t target)
{
    switch (effect) {
    case EFFECT_RETURN:
        audit->is_void |= is_on_stack(state->sp) && state->sp.offset != 0;
        return false;
    case EFFECT_COMPUTED_JUMP:
        if (!is_first_value(state->sp, BASE_SP) || !audit->stated_at_computed_jump) {
            audit->at_computed_jump = *state;
            audit->stated_at_computed_jump = stated;
        }
        return false;
    case EFFECT_JUMP:
        state->address = target;
        return true;
    case EFFECT_BRANCH:
        vector_push(&audit->auditor->paths, *state);
        audit->auditor->paths.items[audit->auditor->paths.count - 1].address = target;
        return true;
    default:
        return effect != EFFECT_DEAD_END;
    }
}

static const struct ranged_rule *find_stated(const struct audit *audit, uint64_t address)
{
    return &audit->stated->items[vector_count_up_to(audit->stated, start, address) - 1];
}

/* Passes the instructions that change nothing, up to `end` or to one that has been seen. */
static uint64_t pass_inert(struct audit *audit, uint64_t offset, uint64_t end, uint32_t frame)
{
    uint32_t *seen = audit->auditor->seen.items;
    for (size_t length; offset < end && !seen[offset] &&
                        (length = arch_inert_length(span_from(audit->code, offset)));
         offset += length)
        seen[offset] = frame | length;
    return offset;
}

/* Runs what is under one rule and in one state, with the instruction that ends that. */
static enum instruction_effect run(struct audit *audit, struct emulation *state, uint64_t end,
                                   uint32_t frame, uint64_t *target)
{
    uint32_t *seen = audit->auditor->seen.items;
    uint64_t offset = pass_inert(audit, state->address - audit->start, end - audit->start, frame);
    state->address = audit->start + offset;
    if (state->address >= end || seen[offset])
        return EFFECT_NONE;
    enum instruction_effect effect = arch_emulate(state, span_from(audit->code, offset), target);
    seen[offset] = frame | (state->address - audit->start - offset);
    return effect;
}

/* A loop that probes the stack is run only once here, but has a rule of another kind. */
static void note_if_disproved(struct audit *audit, const struct ranged_rule *stated,
                              const struct rule *correction)
{
    ranged_rules *disproved = &audit->auditor->disproved;
    if (audit->switches_stacks || (correction->cfa_register == stated->rule.cfa_register &&
                                   correction->cfa_offset == stated->rule.cfa_offset))
        return;
    vector_push(disproved, {stated->start, stated->end, {.kind = RULE_UNDESCRIBED}});
}

static void follow_path(struct audit *audit, struct emulation state)
{
    const struct ranged_rule *stated = audit->stated->items;
    /* So long as only padding has come since. A cold part can start with some too. */
    const struct ranged_rule *stated_at_call =
        state.address == audit->start && !audit->auditor->seen.items[0] ? stated : NULL;
    for (uint64_t offset; (offset = state.address - audit->start) < audit->size;) {
        if (state.address - stated->start >= stated->end - stated->start)
            stated = find_stated(audit, state.address);
        uint32_t seen = audit->auditor->seen.items[offset];
        uint32_t frame = describe_frame(&state, &stated->rule);
        bool is_wrong = contradicts(&state, &stated->rule) &&
                        (is_on_stack(state.sp) || !audit->switches_stacks);
        /* What follows a call that never returns belongs to another path. */
        if (stated_at_call && (seen || (is_wrong && stated != stated_at_call)))
            return;
        if (seen) {
            audit->is_void |= (seen & ~LENGTH_MASK) != frame;
            return;
        }

        struct ranged_rule correction = {.start = state.address};
        is_wrong = is_wrong && find_correction(state, &stated->rule, &correction.rule);
        bool knew_sp = is_on_stack(state.sp);
        if (!is_wrong && !knew_sp && stated == audit->overtaken) {
            is_wrong = true;
            correction.rule = (struct rule){.kind = RULE_UNDESCRIBED};
        }
        if (is_wrong && (knew_sp || stated == audit->overtaken))
            note_if_disproved(audit, stated, &correction.rule);
        uint64_t target = 0;
        enum instruction_effect effect = run(audit, &state, stated->end, frame, &target);
        if (knew_sp && !is_on_stack(state.sp) && !audit->switches_stacks &&
            stated->rule.cfa_register == REGISTER_SP && state.address < stated->end)
            audit->overtaken = stated;
        correction.end = state.address;
        if (is_wrong && correction.end > correction.start)
            vector_push(&audit->auditor->corrections, correction);
        if (effect != EFFECT_PADDING)
            stated_at_call = effect == EFFECT_CALL ? stated : NULL;
        if (!note_effect(audit, &state, &stated->rule, effect, target))
            return;
    }
}

static void follow_all_paths(struct audit *audit, struct emulation first)
{
    struct auditor *auditor = audit->auditor;
    for (follow_path(audit, first); auditor->paths.count && !audit->is_void;)
        follow_path(audit, auditor->paths.items[--auditor->paths.count]);
}

/* Code that nothing leads to, under the same rule as a computed jump, is one of its targets. */
static void follow_jump_tables(struct audit *audit)
{
    for (uint64_t offset = 0;
         audit->stated_at_computed_jump && !audit->is_void && offset < audit->size;) {
        uint32_t length = audit->auditor->seen.items[offset] & LENGTH_MASK;
        offset += length;
        if (length)
            continue;
        struct emulation state = audit->at_computed_jump;
        struct emulation decoder = {.address = offset};
        uint64_t target;
        bool is_padding =
            arch_emulate(&decoder, span_from(audit->code, offset), &target) == EFFECT_PADDING;
        state.address = audit->start + offset;
        if (!audit->auditor->seen.items[offset] && !is_padding &&
            memcmp(&find_stated(audit, state.address)->rule, audit->stated_at_computed_jump,
                   sizeof(struct rule)) == 0)
            follow_all_paths(audit, state);
        offset = decoder.address > offset ? decoder.address : audit->size;
    }
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct ranged_rule *)left)->start,
                   ((const struct ranged_rule *)right)->start);
}

/* The code shows no better rules, but those that it has disproved are not to be believed. */
static void withdraw_disproved(struct auditor *auditor)
{
    ranged_rules *corrections = &auditor->corrections;
    corrections->count = 0;
    vector_sort(&auditor->disproved, compare_starts);
    vector_for_each(rule, &auditor->disproved)
        if (!corrections->count || corrections->items[corrections->count - 1].start != rule->start)
            vector_push(corrections, *rule);
}

void audit_function(struct auditor *auditor, const struct binary *binary,
                    const ranged_rules *stated)
{
    auditor->corrections.count = auditor->disproved.count = 0;
    auditor->paths.count = auditor->seen.count = 0;
    uint64_t start = stated->items[0].start;
    uint64_t size = stated->items[stated->count - 1].end - start;
    struct audit audit = {auditor, stated, start, size, .code = binary_bytes_at(binary, start)};
    struct emulation entry = {start, .sp.base = BASE_SP, .fp.base = BASE_FP,
                              .link.base = BASE_LINK};
    /* A function's cold part starts with a frame, and nothing tells how that was built. */
    const struct rule *first = &stated->items[0].rule;
    if (audit.code.size < size || size > AUDIT_LARGEST_FUNCTION || !is_plain(first) ||
        contradicts(&entry, first))
        return;
    vector_for_each(other, stated)
        audit.switches_stacks |= !is_plain(&other->rule);
    vector_resize(&auditor->seen, size);
    follow_all_paths(&audit, entry);
    follow_jump_tables(&audit);
    if (audit.is_void)
        withdraw_disproved(auditor);
    vector_sort(&auditor->corrections, compare_starts);
}
