/* The names and the lines of Java methods. */
#pragma once

#include "runtimes/hotspot/jvm.h"

struct line_start {
    uint16_t bytecode;
    uint16_t line;
};

struct java_method {
    char *name; /* as in java.util.HashMap.put */
    char *file; /* as in java/util/HashMap.java, or "" */
    uint64_t bytecodes;
    uint32_t bytecode_size;
    uint32_t first_line;
    VECTOR(struct line_start) lines;
};

/* These give NULL if that method is no longer there. It is valid until jvm_limit_methods. */
const struct java_method *jvm_find_method(struct jvm *jvm, uint64_t address, uint32_t identity);
/* One that a compiled method refers to, and so keeps from being unloaded. */
const struct java_method *jvm_find_compiled_method(struct jvm *jvm, uint64_t address,
                                                   const struct hotspot_blob *blob);

/* Forgets all of them if they have grown large. */
void jvm_limit_methods(struct jvm *jvm);
void jvm_forget_methods(struct jvm *jvm);

/* A frame at a bytecode's index. One outside the method has a line only if it has just one. */
struct symbol_frame java_method_frame(const struct java_method *method, uint64_t index);

/*
 * The index of a bytecode that is being run: `saved` if it is there, or else one on the only line
 * that can have it, or else one outside the method.
 */
uint64_t jvm_find_bytecode(const struct jvm *jvm, const struct java_method *method,
                           uint8_t bytecode, uint64_t saved);

/* The text of a Symbol, or NULL. The caller frees it. */
char *jvm_read_symbol(const struct jvm *jvm, uint64_t symbol);
/* The same for an entry of a constant pool. */
char *jvm_read_constant(const struct jvm *jvm, uint64_t pool, uint32_t index);

#define IDENTITY_OF_NO_METHOD 1

/* Call it with what a frame was sure to have at its sample. */
void jvm_note_identity(struct jvm *jvm, uint64_t address, uint32_t identity);
