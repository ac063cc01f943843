/*
 * greenlet, which gevent and eventlet run on, lays each coroutine over its thread's own stack. What
 * lies above a coroutine's first frame is another's, though the unwind data leads on into it.
 */
#pragma once

#include "symbols/elf/symbol_table.h"
#include "unwind/cfi/rules.h"

/* All zeroes gives no rules. */
struct greenlets {
    struct elf_symbol first_function;
    struct elf_symbol switcher; /* its callers' frames are being overwritten */
};

bool greenlets_find(const struct binary *binary, struct greenlets *greenlets);

/* As a runtime's `visit_rules`, for a `struct greenlets`. */
void greenlets_visit_rules(void *found, uint64_t start, uint64_t end, rule_visitor *visit,
                           void *context);
