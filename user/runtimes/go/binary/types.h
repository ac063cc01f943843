/*
 * The descriptions of types that Go keeps for its collector and for reflection. They name every
 * field of a struct and survive stripping, so the runtime's own layout can be read from them.
 * A type is the address of its description, and 0 is none.
 */
#pragma once

#include "runtimes/go/binary/pclntab.h"

enum go_kind {
    GO_KIND_ARRAY = 17,
    GO_KIND_MAP = 21,
    GO_KIND_POINTER = 22,
    GO_KIND_SLICE = 23,
    GO_KIND_STRING = 24,
    GO_KIND_STRUCT = 25,
};

struct go_field {
    uint64_t type;
    uint64_t offset;
};

typedef bool go_type_test(struct go_data *data, uint64_t type);

/* The first type that a function mentions, as it does to allocate one, and that passes a test. */
uint64_t go_type_used_by(struct go_table *table, const struct go_function *function,
                         go_type_test *test);

enum go_kind go_type_kind(const struct go_data *data, uint64_t type);
uint64_t go_type_size(const struct go_data *data, uint64_t type);
/* Of a pointer, a slice or an array. */
uint64_t go_type_element(struct go_data *data, uint64_t type);

/* These return all zeroes if there is no such field. */
struct go_field go_type_field_at(struct go_data *data, uint64_t type, uint64_t index);
struct go_field go_type_field(struct go_data *data, uint64_t type, const char *name);
