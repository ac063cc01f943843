#include "unwind/unwind_file.h"

#include "unwind/cfi/errata.h"

struct unwind_file *unwind_file_create(struct binary *binary)
{
    struct unwind_file *file = must_calloc(1, sizeof(*file));
    file->binary = binary_retain(binary);
    cfi_open(binary, &file->cfi);
    file->go = go_rules_open(binary);
    return file;
}

void unwind_file_destroy(struct unwind_file *file)
{
    if (!file)
        return;
    go_rules_destroy(file->go);
    cfi_destroy(file->cfi);
    binary_release(file->binary);
    free(file);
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

static void pass_on_row(const struct cfi_row *row, void *context)
{
    struct coverage *coverage = context;
    struct cfi_row corrected = *row;
    errata_correct(coverage->file->binary, &corrected);
    rules_from_row(&corrected, pass_on, coverage);
}

static void pass_on_after_cfi(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    struct coverage *coverage = context;
    /* Padding between Go functions is not worth inflating a .debug_frame for. */
    bool is_padding = rule && coverage->reached + 64 > start;
    if (!is_padding)
        cfi_visit_rows(coverage->file->cfi, coverage->reached, start, pass_on_row, coverage);
    pass_on(start, end, rule, coverage);
}

void unwind_file_visit(struct unwind_file *file, uint64_t start, uint64_t end, rule_visitor *visit,
                       void *context)
{
    struct coverage coverage = {file, start, visit, context};
    if (file->go)
        go_rules_visit(file->go, start, end, pass_on_after_cfi, &coverage);
    pass_on_after_cfi(end, end, NULL, &coverage);
}
