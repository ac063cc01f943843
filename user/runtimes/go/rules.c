#include "runtimes/go/rules.h"

#include <sys/param.h>

#include "base/allowance.h"
#include "base/log.h"
#include "bpf/runtimes/go/switches.h"
#include "runtimes/go/binary/runtime.h"
#include "runtimes/go/plan.h"

enum {
    MAX_FRAME_SIZE = 1 << 30, /* the compiler's own limit */
    MOST_WORK_AT_ONCE = 32 << 20,
    WORK_PER_MILLISECOND = 4 << 10,
    X86_VFORK_REGISTER = 12,
    ARM64_MORESTACK_REGISTER = 3,
};

struct go_rules {
    struct go_table table;
    struct go_runtime runtime;
    bool has_runtime;
    struct allowance allowance;
};

struct go_rules *go_rules_open(struct binary *binary)
{
    struct go_table table;
    if (go_table_init(&table, binary) < 0)
        return NULL;
    struct go_rules *go = must_calloc(1, sizeof(*go));
    go->table = table;
    go->has_runtime = go_runtime_read(&go->table, &go->runtime);
    if (!go->has_runtime)
        log_warning("%s: its Go runtime has an unknown layout; stacks end where it switches them, "
                    "and labels are left out",
                    binary->path);
    else if (go->runtime.has_unknown_labels)
        log_warning("%s: its pprof labels have an unknown layout, and are left out", binary->path);
    return go;
}

void go_rules_destroy(struct go_rules *go)
{
    if (go)
        go_table_deinit(&go->table);
    free(go);
}

/* `first_size` is that of the frame as the prologue made it: arm64 keeps the link at its bottom. */
static struct rule ordinary_rule(int32_t size, int32_t first_size)
{
    struct rule rule = {.kind = RULE_OFFSETS, .cfa_register = REGISTER_SP};
    rule.cfa_offset = size + CALL_PUSHES;
    rule.return_offset = CALL_PUSHES ? -CALL_PUSHES : -first_size;
    /* Assembly may use the frame pointer for anything, and only C code has a need of it. */
    if (size)
        rule.flags = RULE_FP_IS_LOST;
    else if (!CALL_PUSHES)
        rule.flags = RULE_RETURN_IN_LINK;
    return rule;
}

static struct rule switch_rule(struct rule rule, enum go_rule_kind kind, int32_t operand)
{
    rule.kind = kind;
    rule.fp_offset = operand;
    return rule;
}

static struct rule rule_from_c(struct rule rule, int32_t size, int32_t stored_at)
{
    if (size == 0)
        return rule;
    rule.flags = RULE_FP_AT_CFA;
    rule.fp_offset = CALL_PUSHES ? -16 : stored_at - size;
    rule.return_offset = rule.fp_offset + 8;
    return rule;
}

static struct rule rule_for(const struct go_mark *mark, int32_t size, int32_t first_size)
{
    if (mark->frame == GO_FRAME_ROOT || mark->frame == GO_FRAME_SIGNAL_RETURN)
        return (struct rule){.kind = mark->frame == GO_FRAME_ROOT ? RULE_ROOT : RULE_SIGNAL};
    /* The child would overwrite the return address, so x86-64 pops it for the call's duration. */
    if (mark->frame == GO_FRAME_VFORK && size < 0 && size == -CALL_PUSHES)
        return (struct rule){.kind = RULE_GO_VFORK, .fp_offset = X86_VFORK_REGISTER};
    if (mark->frame == GO_FRAME_UNKNOWN || size < 0 || size > MAX_FRAME_SIZE)
        return (struct rule){.kind = RULE_GO_UNKNOWN};

    struct rule rule = ordinary_rule(size, first_size);
    switch (mark->frame) {
    case GO_FRAME_SIGNAL_HANDLER:
        rule.flags |= RULE_CALLER_IS_EXACT;
        return rule;
    case GO_FRAME_INJECTED:
        rule.flags |= RULE_CALLER_IS_EXACT;
        return CALL_PUSHES ? rule : switch_rule(rule, RULE_GO_INJECTED, size);
    case GO_FRAME_SCHEDULER:
        return switch_rule(rule, RULE_GO_SCHEDULER, 0);
    case GO_FRAME_CLONE:
        return switch_rule(rule, RULE_GO_CLONE, 0);
    case GO_FRAME_KEEPS_LINK:
        rule.flags |= CALL_PUSHES ? 0 : RULE_RETURN_IN_LINK;
        return rule;
    case GO_FRAME_BEFORE_MORESTACK:
        return CALL_PUSHES ? rule : switch_rule(rule, RULE_GO_MOVED_LINK, ARM64_MORESTACK_REGISTER);
    case GO_FRAME_POPPED:
        return ordinary_rule(0, 0);
    case GO_FRAME_ALIGNED:
        /* On arm64 the frame pointer is just below the frame. */
        return switch_rule(rule, RULE_GO_ALIGNED, CALL_PUSHES ? mark->operand - size : 8);
    case GO_FRAME_SYSTEM_STACK:
        return switch_rule(rule, RULE_GO_SYSTEM_STACK, 0);
    case GO_FRAME_MORESTACK:
        return (struct rule){.kind = RULE_GO_MORESTACK};
    case GO_FRAME_C_CALL:
        return switch_rule(rule, RULE_GO_C_CALL, mark->operand);
    case GO_FRAME_DIRECT_C_CALL:
        rule.flags |= RULE_CFA_IS_LOADED;
        rule.cfa_addend = rule.cfa_offset;
        rule.cfa_offset = mark->operand;
        return rule;
    case GO_FRAME_CALLBACK:
        return switch_rule(rule, RULE_GO_CALLBACK, mark->operand);
    case GO_FRAME_CALLBACK_EDGE:
        return switch_rule(rule, RULE_GO_CALLBACK_EDGE, mark->operand);
    case GO_FRAME_FROM_C:
        return rule_from_c(rule, size, mark->operand);
    default:
        return rule;
    }
}

struct request {
    uint64_t start;
    uint64_t end;
    rule_visitor *visit;
    void *context;
};

static void visit_function(struct go_rules *go, const struct go_function *function,
                           struct request *request)
{
    struct go_plan plan;
    go_plan_function(&go->table, function, &plan);
    struct go_values sizes = go_values_begin(&go->table, function, function->frame_sizes);
    int32_t first_size = 0;
    while (request->start < request->end && go_values_next(&sizes)) {
        if (!first_size)
            first_size = MAX(sizes.value, 0);
        for (unsigned i = 0; i < plan.count; i++) {
            uint64_t mark_end = i + 1 < plan.count ? plan.marks[i + 1].start : function->end;
            uint64_t start = MAX(MAX(sizes.start, plan.marks[i].start), request->start);
            uint64_t end = MIN(MIN(sizes.end, mark_end), request->end);
            if (start >= end)
                continue;
            struct rule rule = rule_for(&plan.marks[i], sizes.value, first_size);
            if (go_needs_thread(&rule) && !go->has_runtime)
                rule = (struct rule){.kind = RULE_GO_UNKNOWN};
            request->visit(start, end, &rule, request->context);
            request->start = end;
        }
    }
}

void go_rules_visit(struct go_rules *go, uint64_t start, uint64_t end, rule_visitor *visit,
                    void *context)
{
    struct request request = {start, end, visit, context};
    uint32_t limit = MIN(go_table_index_from(&go->table, end) + 1ULL, go->table.function_count);
    uint32_t index = go_table_index_from(&go->table, start);
    /* A damaged table could put any number of functions in the range. */
    for (uint64_t left = end - start + 1; index < limit && left; index++, left--) {
        if (!allowance_remains(&go->allowance, MOST_WORK_AT_ONCE, WORK_PER_MILLISECOND))
            return;
        uint64_t earlier_work = go->table.work;
        struct go_function function;
        if (go_table_function(&go->table, index, &function) && function.entry < end)
            visit_function(go, &function, &request);
        go->allowance.left -= (int64_t)(go->table.work - earlier_work);
    }
}

struct go_binary go_rules_describe(const struct go_rules *go)
{
    if (!go->has_runtime)
        return (struct go_binary){0};
    return (struct go_binary){go->runtime.tls.offset, go->runtime.tls.offset_address,
                              go->runtime.layout};
}

struct go_process go_process_of(struct loaded_binary binary)
{
    const struct go_binary *go = &binary.facts->go;
    uint64_t offset_address = go->tls_offset_address ? go->tls_offset_address + binary.bias : 0;
    return (struct go_process){go->tls_offset, offset_address, go->layout};
}

enum stack_end go_rules_step(const struct rule *rule, struct snapshot *snapshot,
                             struct walk_position *position)
{
    struct walk_position moved = *position;
    uint64_t address = go_word_address(&moved, rule);
    uint64_t word = 0;
    if (address && !snapshot_read(snapshot, address, &word))
        return STACK_PAGE_ABSENT;
    enum go_outcome outcome = go_switch(&moved, rule, word);
    if (outcome == GO_AT_ROOT || outcome == GO_STUCK)
        return outcome == GO_AT_ROOT ? STACK_WHOLE : STACK_SWITCHED;
    if (outcome == GO_POP_FRAME) {
        enum stack_end end = position_step_by_rule(&moved, rule, snapshot);
        if (end != STACK_GOES_ON)
            return end;
        go_after_pop(&moved, rule, word);
    }
    *position = moved;
    return STACK_GOES_ON;
}
