/* The global variables that a function's code uses, which is all that stripping leaves of them. */
#pragma once

#include "runtimes/go/binary/pclntab.h"

enum go_access {
    GO_READS = 1,
    GO_WRITES = 2,
    GO_TAKES_ADDRESS = 4,
    GO_ANY_ACCESS = 7,
};

struct go_reference {
    uint64_t address;
    enum go_access access;
};

typedef VECTOR(struct go_reference) go_references;

/* Replaces `found`, in the order of the code. It is empty if the runtime has no such function. */
void go_references_of(struct go_table *table, const char *function, go_references *found);

bool go_references_include(const go_references *references, uint64_t address,
                           enum go_access access);
