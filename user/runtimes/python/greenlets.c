#include "runtimes/python/greenlets.h"

#include <sys/param.h>

#include "symbols/elf/elf_symbols.h"

/* As greenlet 3 and 2 export it. */
static const char *const first_functions[] = {
    "_ZN8greenlet12UserGreenlet15inner_bootstrapEP9_greenletP7_object",
    "_ZN8greenlet12UserGreenlet15inner_bootstrapERNS_4refs14_OwnedGreenletI9_greenletXadL_ZNS1_15Gr"
    "eenletCheckerEPvEEEERNS1_14OwnedReferenceI7_objectXadL_ZNS1_11NoOpCheckerES4_EEEE",
};

static bool find_first_function(const struct binary *binary, struct elf_symbol *function)
{
    for (size_t i = 0; i < ARRAY_COUNT(first_functions); i++)
        if (elf_find_export(binary, first_functions[i], function))
            return true;
    return false;
}

bool greenlets_are_in(const struct binary *binary)
{
    return find_first_function(binary, &(struct elf_symbol){0});
}

void greenlets_visit_rules(const struct binary *binary, uint64_t start, uint64_t end,
                           rule_visitor *visit, void *context)
{
    struct elf_symbol functions[2] = {0};
    if (!find_first_function(binary, &functions[0]))
        return;
    /* Its callers' frames are being overwritten. */
    elf_find_symbol(binary, "slp_switch", &functions[1]);
    const struct rule rules[] = {{.kind = RULE_ROOT}, {.kind = RULE_STACK_BASE}};
    for (size_t turn = 0; turn < 2; turn++) {
        size_t i = turn ^ (functions[1].address < functions[0].address);
        uint64_t from = MAX(start, functions[i].address);
        uint64_t until = MIN(end, functions[i].address + functions[i].size);
        if (from < until)
            visit(from, start = until, &rules[i], context);
    }
}
