#include "unwind/unwind_file.h"

#include "unwind/code/arch.h"
#include "unwind/code/inference.h"

struct unwind_file *unwind_file_create(struct binary *binary)
{
    struct unwind_file *file = must_calloc(1, sizeof(*file));
    file->binary = binary_retain(binary);
    cfi_open(binary, &file->cfi);
    file->checked = (struct checked_rules){binary, .cfi = file->cfi};
    runtime_for_each(id, ALL_RUNTIMES) {
        if (!(file->detected[id] = runtimes[id]->detect(binary, &file->runtime_facts)))
            continue;
        file->runtime_facts.present |= 1U << id;
        if (runtimes[id]->visit_rules)
            file->rule_owners |= 1U << id;
    }
    return file;
}

void unwind_file_destroy(struct unwind_file *file)
{
    if (!file)
        return;
    runtime_for_each(id, file->runtime_facts.present)
        if (runtimes[id]->close_binary)
            runtimes[id]->close_binary(file->detected[id]);
    checked_rules_deinit(&file->checked);
    cfi_destroy(file->cfi);
    binary_release(file->binary);
    free(file);
}

void unwind_file_trim(struct unwind_file *file)
{
    image_trim(&file->binary->image);
    checked_rules_deinit(&file->checked);
}

struct coverage {
    struct unwind_file *file;
    uint64_t reached;
    rule_visitor *visit;
    void *context;
};

static void pass_on(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    struct coverage *coverage = context;
    if (start > coverage->reached) {
        coverage->visit(coverage->reached, start, &(struct rule){.kind = RULE_UNDESCRIBED},
                        coverage->context);
        coverage->reached = start;
    }
    if (end > coverage->reached) {
        coverage->visit(coverage->reached, end, rule, coverage->context);
        coverage->reached = end;
    }
}

/* One runtime's rules. Its gaps are for the later ones, and then for CFI. */
struct layer {
    struct coverage *coverage;
    uint32_t later_owners;
};

static void cover_until(struct coverage *coverage, uint32_t owners, uint64_t end);

static void pass_on_after_gap(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    const struct layer *layer = context;
    /* Padding between a runtime's functions is not worth inflating a .debug_frame for. */
    if (layer->coverage->reached + 64 <= start)
        cover_until(layer->coverage, layer->later_owners, start);
    pass_on(start, end, rule, layer->coverage);
}

static void cover_until(struct coverage *coverage, uint32_t owners, uint64_t end)
{
    struct unwind_file *file = coverage->file;
    runtime_for_each(id, owners) {
        struct layer layer = {coverage, owners & ~1U << id};
        if (coverage->reached < end)
            runtimes[id]->visit_rules(file->detected[id], coverage->reached, end, pass_on_after_gap,
                                      &layer);
    }
    checked_rules_visit(&file->checked, coverage->reached, end, pass_on, coverage);
}

void unwind_file_visit(struct unwind_file *file, uint64_t start, uint64_t end, rule_visitor *visit,
                       void *context)
{
    struct coverage coverage = {file, start, visit, context};
    cover_until(&coverage, file->rule_owners, end);
    pass_on(end, end, NULL, &coverage);
}

static void copy_rule(uint64_t start, uint64_t end, const struct rule *rule, void *copy)
{
    (void)start;
    (void)end;
    *(struct rule *)copy = *rule;
}

static unsigned find_flags(struct unwind_file *file, uint64_t return_address, uint64_t *call_target)
{
    uint64_t target;
    uint64_t unused;
    unsigned flags = 0;
    if (arch_follows_call(code_view_of(file->binary), return_address, &target))
        flags |= ADDRESS_ENDS_CALL;
    *call_target = flags ? target : 0;
    if (flags && target && cfi_function_at(file->cfi, target, &unused, &unused))
        flags |= ADDRESS_CALLS_DESCRIBED_CODE;
    if (arch_is_signal_return(code_view_of(file->binary), return_address))
        flags |= ADDRESS_PRECEDES_SIGNAL_RETURN;
    if (cfi_function_at(file->cfi, return_address, &unused, &unused))
        flags |= ADDRESS_PRECEDES_DESCRIBED_CODE;
    return flags;
}

static bool infer(struct unwind_file *file, uint64_t pc, struct address_facts *facts)
{
    if (arch_is_signal_return(code_view_of(file->binary), pc))
        facts->rule.kind = RULE_SIGNAL;
    else if (arch_is_thread_start(code_view_of(file->binary), pc))
        facts->rule.kind = RULE_ROOT;
    else
        return infer_rule(file->binary, file->cfi, pc, facts->flags & ADDRESS_ENDS_CALL,
                          &facts->rule);
    return true;
}

void unwind_file_examine(struct unwind_file *file, uint64_t address, bool is_exact,
                         struct address_facts *facts)
{
    *facts = (struct address_facts){.source = STEP_FROM_RULE};
    if (!is_exact)
        facts->flags = find_flags(file, address + 1, &facts->call_target);
    runtime_for_each(id, file->rule_owners) {
        runtimes[id]->visit_rules(file->detected[id], address, address + 1, copy_rule,
                                  &facts->rule);
        if (facts->rule.kind != RULE_MISSING)
            return;
    }
    bool is_row_true;
    if (!checked_rules_at(&file->checked, address, &facts->row, &facts->rule, &is_row_true)) {
        facts->source =
            infer(file, address + !is_exact, facts) ? STEP_FROM_INFERENCE : STEP_FROM_NOTHING;
        struct inferred_frame helper = is_exact
                                           ? infer_helper_frame(file->binary, file->cfi, address)
                                           : (struct inferred_frame){0};
        facts->second_opinion = helper.rule;
        facts->flags |= helper.is_frameless ? ADDRESS_MAY_BE_FRAMELESS : 0;
    } else if (is_row_true || facts->rule.kind == RULE_UNDESCRIBED) {
        facts->source = is_row_true ? STEP_FROM_CFI : STEP_FROM_RULE;
        infer_rule_from_return(file->binary, file->cfi, address + !is_exact,
                               facts->flags & ADDRESS_ENDS_CALL, &facts->second_opinion);
    }
}
