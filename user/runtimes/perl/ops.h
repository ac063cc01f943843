/* Perl's tables of instructions: each one's name, and the function that carries it out. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* Both by number. They hold ELF addresses. */
struct perl_ops {
    const struct binary *binary;
    u64_vector names;
    u64_vector handlers;
};

/* They are empty in a binary that is no Perl. */
struct perl_ops perl_ops_read(const struct binary *binary);
void perl_ops_deinit(struct perl_ops *ops);

/* 0 if there is none of that name. */
size_t perl_ops_find(const struct perl_ops *ops, const char *name);

/* From 5.38 their functions are not exported. This names them as the source does. */
void perl_name_handlers(const struct binary *binary, struct table *names);
