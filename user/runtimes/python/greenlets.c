#include "runtimes/python/greenlets.h"

#include <sys/param.h>

/* As greenlet 3 and 2 export it. */
static const char *const first_functions[] = {
    "_ZN8greenlet12UserGreenlet15inner_bootstrapEP9_greenletP7_object",
    "_ZN8greenlet12UserGreenlet15inner_bootstrapERNS_4refs14_OwnedGreenletI9_greenletXadL_ZNS1_15Gr"
    "eenletCheckerEPvEEEERNS1_14OwnedReferenceI7_objectXadL_ZNS1_11NoOpCheckerES4_EEEE",
};

bool greenlets_find(const struct binary *binary, struct greenlets *greenlets)
{
    bool is_found = false;
    for (size_t i = 0; i < ARRAY_COUNT(first_functions) && !is_found; i++)
        is_found = elf_find_export(binary, first_functions[i], &greenlets->first_function);
    if (is_found)
        elf_find_symbol(binary, "slp_switch", &greenlets->switcher);
    return is_found;
}

void greenlets_visit_rules(void *found, uint64_t start, uint64_t end, rule_visitor *visit,
                           void *context)
{
    const struct greenlets *greenlets = found;
    const struct elf_symbol *functions[] = {&greenlets->first_function, &greenlets->switcher};
    const struct rule rules[] = {{.kind = RULE_ROOT}, {.kind = RULE_STACK_BASE}};
    for (size_t turn = 0; turn < 2; turn++) {
        size_t i = turn ^ (functions[1]->address < functions[0]->address);
        uint64_t from = MAX(start, functions[i]->address);
        uint64_t until = MIN(end, functions[i]->address + functions[i]->size);
        if (from < until)
            visit(from, start = until, &rules[i], context);
    }
}
