#include "unwind/cfi/checked_rules.h"

#include <sys/param.h>

#include "unwind/cfi/errata.h"
#include "unwind/code/arch.h"

enum {
    /* What starts a thread is this close to the ELF entry point, or to a system call. */
    THREAD_START_SIZE = 128,
    /* Checking costs ten times as much as converting, and most files have no fault to find. */
    BYTES_CHECKED_AT_ONCE = 256 << 10,
    BYTES_CHECKED_PER_MILLISECOND = 64,
    BYTES_CHECKED_FOR_EACH_FAULT = 16 << 10,
    SMALL_FUNCTION = 2048,
};

struct visit {
    struct checked_rules *rules;
    rule_visitor *visit;
    void *context;
};

void checked_rules_deinit(struct checked_rules *rules)
{
    vector_deinit(&rules->stated);
    auditor_deinit(&rules->auditor);
    rules->start = rules->end = 0;
}

/* A coroutine's first function has no caller either, but the thread's own frames are missing. */
static bool starts_threads(const struct checked_rules *rules)
{
    const struct binary *binary = rules->binary;
    struct span code = binary_bytes_at(binary, rules->start);
    size_t size = MIN(rules->end - rules->start, 8 * THREAD_START_SIZE);
    return (binary->entry < rules->end && rules->start < binary->entry + THREAD_START_SIZE) ||
           arch_has_system_call(span_slice(code, 0, MIN(size, code.size))) ||
           arch_has_system_call(
               span_slice(binary_bytes_at(binary, rules->start - THREAD_START_SIZE / 4), 0,
                          THREAD_START_SIZE / 4));
}

static void pass_on(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    const struct visit *visit = context;
    bool is_base = rule->kind == RULE_ROOT && !starts_threads(visit->rules);
    visit->visit(start, end, is_base ? &(struct rule){.kind = RULE_STACK_BASE} : rule,
                 visit->context);
}

static void convert_row(const struct cfi_row *row, void *context)
{
    const struct visit *visit = context;
    for (uint64_t address = row->start; address < row->end;) {
        struct cfi_row part = *row;
        errata_correct(visit->rules->binary, &part, address);
        rules_from_row(&part, pass_on, context);
        address = part.end;
    }
}

static void keep_stated(uint64_t start, uint64_t end, const struct rule *rule, void *stated)
{
    vector_push((ranged_rules *)stated, {start, end, *rule});
}

/* Nearly every row gives one plain rule, which is spared the chain of visitors and its copies. */
static void keep_row(const struct cfi_row *row, void *context)
{
    struct checked_rules *rules = context;
    ranged_rules *stated = &rules->stated;
    vector_reserve(stated, stated->count + 1);
    struct ranged_rule *next = &stated->items[stated->count];
    bool is_plain = !errata_may_apply(row);
    if (is_plain)
        *next = (struct ranged_rule){row->start, row->end, rule_of_row(row)};
    if (is_plain && next->rule.kind == RULE_OFFSETS)
        stated->count++;
    else
        convert_row(row, &(struct visit){rules, keep_stated, stated});
}

/* Rules that say nothing at all, or that leave out the epilogue at the function's end. */
static bool looks_careless(const struct checked_rules *rules)
{
    const struct rule *last = &rules->stated.items[rules->stated.count - 1].rule;
    return rules->stated.count == 1 ||
           ((last->cfa_register != REGISTER_SP || last->cfa_offset != CALL_PUSHES) &&
            arch_is_return(binary_bytes_at(rules->binary, rules->end - RETURN_SIZE)));
}

static bool is_small_and_sampled(const struct checked_rules *rules)
{
    uint64_t size = rules->end - rules->start;
    return size <= SMALL_FUNCTION && rules->sampled - rules->start < size;
}

static void check_function(struct checked_rules *rules)
{
    struct allowance *allowance = &rules->bytes_to_check;
    if (allowance_remains(allowance, BYTES_CHECKED_AT_ONCE, BYTES_CHECKED_PER_MILLISECOND))
        allowance->left -= rules->end - rules->start;
    else if (!is_small_and_sampled(rules) && !looks_careless(rules))
        return;
    if (!cfi_spend(rules->cfi, rules->end - rules->start))
        return;
    audit_function(&rules->auditor, rules->binary, &rules->stated);
    if (rules->auditor.corrections.count)
        allowance->left += BYTES_CHECKED_FOR_EACH_FAULT;
}

/* Leaves `stated` empty for a function that is too large, or damaged. */
static void load_function(struct checked_rules *rules, uint64_t start, uint64_t end)
{
    if (start == rules->start && end == rules->end && rules->stated.count)
        return;
    rules->start = start;
    rules->end = end;
    rules->stated.count = rules->auditor.corrections.count = 0;
    /* looks_careless would otherwise wait for memory about as long as converting takes. */
    __builtin_prefetch(binary_bytes_at(rules->binary, end - RETURN_SIZE).data);
    if (end - start <= AUDIT_LARGEST_FUNCTION)
        cfi_visit_rows(rules->cfi, start, end, keep_row, rules);
    /* One row can give many rules, as in a PLT. */
    cfi_spend(rules->cfi, rules->stated.count);
    uint64_t reached = start;
    vector_for_each(stated, &rules->stated)
        if (TAKE(reached, stated->end) != stated->start)
            rules->stated.count = 0;
    if (rules->stated.count)
        check_function(rules);
}

static const struct ranged_rule *first_ending_after(const ranged_rules *rules, uint64_t address)
{
    size_t index = vector_count_up_to(rules, end, address);
    return index < rules->count ? &rules->items[index] : NULL;
}

static void visit_loaded(const struct checked_rules *rules, uint64_t start, uint64_t end,
                         rule_visitor *visit, void *context)
{
    const struct ranged_rule *stated = rules->stated.items;
    for (const struct ranged_rule *limit = stated + rules->stated.count; start < end;) {
        while (stated < limit && stated->end <= start)
            stated++;
        if (stated == limit)
            return;
        const struct ranged_rule *rule = stated;
        const struct ranged_rule *correction =
            first_ending_after(&rules->auditor.corrections, start);
        if (correction && correction->start <= start)
            rule = TAKE(correction, NULL);
        uint64_t until = MIN(MIN(rule->end, end), correction ? correction->start : end);
        visit(TAKE(start, until), until, &rule->rule, context);
    }
}

void checked_rules_visit(struct checked_rules *rules, uint64_t start, uint64_t end,
                         rule_visitor *visit, void *context)
{
    for (struct cfi_extent function; cfi_next_function(rules->cfi, start, end, &function);
         start = function.visible_end) {
        uint64_t until = MIN(end, function.visible_end);
        load_function(rules, function.start, function.end);
        if (rules->stated.count)
            visit_loaded(rules, function.visible_start, until, visit, context);
        else
            cfi_visit_rows(rules->cfi, function.visible_start, until, convert_row,
                           &(struct visit){rules, visit, context});
    }
}

static void copy_rule(uint64_t start, uint64_t end, const struct rule *rule, void *copy)
{
    (void)start;
    (void)end;
    *(struct rule *)copy = *rule;
}

bool checked_rules_at(struct checked_rules *rules, uint64_t address, struct cfi_row *row,
                      struct rule *rule, bool *is_row_true)
{
    if (!cfi_row_at(rules->cfi, address, row))
        return false;
    errata_correct(rules->binary, row, address);
    checked_rules_visit(rules, address, address + 1, copy_rule, rule);
    const struct ranged_rule *correction = first_ending_after(&rules->auditor.corrections, address);
    /* arm64's signal trampoline, where it has a row at all, leaves most registers out. */
    *is_row_true = rule->kind != RULE_SIGNAL && rule->kind != RULE_STACK_BASE &&
                   !(correction && correction->start <= address);
    return true;
}
