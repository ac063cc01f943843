/* All that is known of how to unwind one binary's code. */
#pragma once

#include "runtimes/go/rules.h"

struct unwind_file {
    struct binary *binary; /* a reference */
    struct cfi *cfi;
    struct go_rules *go; /* or NULL */
};

struct unwind_file *unwind_file_create(struct binary *binary);
void unwind_file_destroy(struct unwind_file *file);

/* Visits rules that cover a range of ELF addresses, in order and with no gaps. Go's come first. */
void unwind_file_visit(struct unwind_file *file, uint64_t start, uint64_t end, rule_visitor *visit,
                       void *context);
