/* The tables in which a running JVM describes its own structures, meant for debuggers. */
#pragma once

#include "base/interner.h"
#include "process/target_memory.h"
#include "seams.h"

struct vm_entry {
    uint64_t value; /* an offset, the address of a static field, or the size of a type */
    uint32_t size;  /* of a field that is a number or a pointer */
};

/* All zeroes is an empty one. */
struct vm_structs {
    struct interner names; /* "Type::field", or "Type" */
    VECTOR(struct vm_entry) entries;
    const char *missing; /* the first that was needed and not found */
};

bool vm_structs_read(struct vm_structs *structs, struct target_memory *memory,
                     const struct hotspot_binary *binary, uint64_t bias);
void vm_structs_deinit(struct vm_structs *structs);

/* `names` has what different releases call it, parted by spaces. NULL if it has none of them. */
const struct vm_entry *vm_structs_find(const struct vm_structs *structs, const char *names);
/* Gives zeroes and latches `missing` instead. */
struct vm_entry vm_structs_need(struct vm_structs *structs, const char *names);
