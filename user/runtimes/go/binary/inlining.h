/*
 * The calls that Go's compiler inlined. A function has a tree of them, and a value table that says
 * which node each instruction belongs to. Where both are, and what a node looks like, changed
 * more often than the pclntab's magic, so each known layout is tried on real functions.
 */
#pragma once

#include "runtimes/go/binary/pclntab.h"

struct go_inlining {
    const struct go_inline_layout *layout; /* NULL when none passed the check */
    uint64_t data_base;                    /* what a tree's offset counts from, since Go 1.18 */
    bool is_turned_off;                    /* by -gcflags=all=-l, which leaves no tree to check */
};

/* One level of source code at an address. */
struct go_call {
    const char *name;
    const char *file; /* "" when unknown */
    uint32_t line;
    uint32_t start_line;
    uint8_t id;
};

typedef VECTOR(struct go_call) go_calls;

void go_inlining_init(struct go_inlining *inlining, struct go_table *table);

/*
 * Replaces `calls` with those at an address, innermost first and the function itself last.
 * False where no Go source is behind the address: padding, or C that Go's linker placed.
 */
bool go_calls_at(const struct go_inlining *inlining, struct go_table *table, uint64_t address,
                 go_calls *calls);
