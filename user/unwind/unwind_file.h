/* All that is known of how to unwind one binary's code. It lives in the worker that reads rules. */
#pragma once

#include "runtimes/runtime.h"
#include "unwind/address_facts.h"
#include "unwind/cfi/checked_rules.h"

struct unwind_file {
    struct binary *binary; /* a reference */
    struct cfi *cfi;
    struct checked_rules checked;
    struct runtime_binaries runtime_facts;
    void *detected[RUNTIME_COUNT];
    uint32_t rule_owners; /* a bit for each runtime whose own rules come before CFI */
};

struct unwind_file *unwind_file_create(struct binary *binary);
void unwind_file_destroy(struct unwind_file *file);
/* Gives back the pages of the file, and the room that checking its largest function took. */
void unwind_file_trim(struct unwind_file *file);

/* Visits rules that cover a range of ELF addresses, in order and with no gaps. */
void unwind_file_visit(struct unwind_file *file, uint64_t start, uint64_t end, rule_visitor *visit,
                       void *context);

/* `is_exact` is as in a walk_position. The row's expressions point into the file. */
void unwind_file_examine(struct unwind_file *file, uint64_t address, bool is_exact,
                         struct address_facts *facts);
