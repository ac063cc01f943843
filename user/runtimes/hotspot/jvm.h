/* One running JVM: where it keeps things, and what has been read of it. */
#pragma once

#include "base/table.h"
#include "runtimes/generated/generator.h"
#include "runtimes/hotspot/vm_structs.h"

/* The layouts hold offsets from the start of a structure, unless they say otherwise. */

/* A compiled method's debugging data. From JDK 23 on, most of it lies outside the code heap. */
struct scope_layout {
    uint32_t method;
    uint32_t metadata;      /* where its offset is */
    uint32_t metadata_base; /* where the pointer that it counts from is, or 0 for the blob itself */
    struct vm_entry oops_size; /* in JDK 23 and 24, which have those in front of it */
    uint32_t places;           /* likewise, of the array of PcDesc... */
    uint32_t places_end;
    struct vm_entry scopes; /* an offset, or in some releases a pointer */
    uint32_t base;          /* ...all three of which count from this */
    uint32_t place_size;
    uint32_t place_pc;
    uint32_t place_scope;
};

struct class_layout {
    uint32_t constant_part_size; /* the bytecodes follow */
    uint32_t method_flags;
    uint32_t pool_size; /* the constants follow */
    uint32_t pool_length;
    uint32_t source_file;
    bool is_source_file_in_pool; /* and not in the class */
    uint32_t symbol_length;
    uint32_t symbol_body;
};

/* The interpreter's code for one bytecode, in offsets from the interpreter's start. */
struct bytecode_template {
    uint64_t start;
    uint64_t end;
    uint8_t bytecode;
};

struct jvm {
    struct target_memory *memory;
    struct vm_structs structs;
    unsigned release;
    struct hotspot_process vm;
    struct scope_layout scopes;
    struct class_layout classes;
    /* Those that call the JVM's arithmetic or a collector's barrier without saving their place. */
    VECTOR(struct bytecode_template) unsaving_templates;
    uint32_t array_length;
    uint32_t array_data; /* of bytes and of characters */

    struct table methods; /* of java_method, by address and identity */
    struct table inlined; /* the same ones, by address and the compilation that refers to them */
    size_t method_bytes;
    struct table identities;   /* by a method's or a blob's address, the only one seen there */
    uint64_t full_collections; /* as of the latest sample that told, plus 1 */
    struct java_threads *threads;
    uint64_t routines; /* the head of the list that names them, or 0 */
    char stub_name[64];
};

/* As a generator's `open`. */
int jvm_open(struct loaded_binary binary, struct target_memory *memory, struct jvm **jvm,
             struct error *advice);
void jvm_close(struct jvm *jvm);

/* A static field's value, or 0. `names` is as for vm_structs_find. */
uint64_t jvm_read_static(const struct jvm *jvm, const char *names);
/* A field of the structure at `address`, or 0. */
uint64_t jvm_read_field(const struct jvm *jvm, uint64_t address, const char *names);
