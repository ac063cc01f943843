#include "unwind/go_rules.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct go_rules *go_rules_open(struct binary *binary)
{
    return NULL;
}

void go_rules_destroy(struct go_rules *go)
{
}

void go_rules_visit(struct go_rules *go, uint64_t start, uint64_t end, rule_visitor *visit,
                    void *context)
{
}

void go_rules_describe(struct go_rules *go, uint64_t bias, struct go_process *process)
{
}

enum stack_end go_rules_step(struct go_rules *go, const struct rule *rule,
                             const struct miss_record *miss, struct snapshot *snapshot,
                             struct walk_position *position)
{
    return STACK_SWITCHED;
}

void go_rules_labels(struct go_rules *go, const struct miss_record *miss, struct snapshot *snapshot,
                     byte_vector *labels)
{
}
