/*
 * Go's pclntab: the functions of a binary and, for each, tables from an address to a value, such
 * as the size of the frame or the line. The runtime needs it, so stripping leaves it in place.
 *
 * Opening reads the header and a few records; everything else is read in place when asked for.
 * A table is for one thread. Its strings point into the binary.
 */
#pragma once

#include "runtimes/go/binary/locate.h"

struct go_table {
    struct go_data data;
    enum go_format format;
    uint8_t quantum;     /* the unit of address steps */
    bool has_funcid;     /* since Go 1.12, which the magic does not tell from earlier ones */
    uint64_t module;     /* the address of the moduledata; only looked for since Go 1.18 */
    uint64_t text;       /* what function entries are relative to, since Go 1.18 */
    uint64_t start, end; /* the code that it covers */
    uint32_t function_count;
    uint64_t index_address;
    uint64_t records_address;
    struct span index; /* pairs of entry and record offset, sorted, and then the end */
    struct span records;
    struct span names;
    struct span units; /* since Go 1.16, offsets in `files`; earlier, the one file table */
    struct span files;
    struct span values;
    uint64_t work; /* done on it so far, in units of a byte of a value table */
};

/* Whether one check, search or look-up, begun when `work` was `start`, may take another step. */
static inline bool go_table_may_go_on(const struct go_table *table, uint64_t start)
{
    return table->work - start < 32 << 20;
}

enum {
    GO_FUNCTION_WRITES_SP = 2
};

struct go_function {
    uint64_t entry;
    uint64_t end; /* the next entry, so padding is included */
    const char *name;
    uint32_t frame_sizes; /* these three are value tables; 0 is none */
    uint32_t files;
    uint32_t lines;
    uint32_t unit;
    uint32_t start_line; /* 0 before Go 1.20 */
    uint8_t id;
    uint8_t flags; /* 0 before Go 1.17 */
    uint8_t data_count;
    uint32_t table_count;
    uint64_t tail; /* where in `records` the further tables, then the data, are listed */
};

/* Reads a value table in order: after each step, `value` holds from `start` up to `end`. */
struct go_values {
    struct cursor cursor;
    uint64_t *work; /* the table's */
    uint64_t start, end;
    uint64_t limit;
    int32_t value;
    uint8_t quantum;
    bool has_started;
};

/* -ENOENT if there is no Go in the binary, -ENOEXEC if there is and its table fails the checks. */
int go_table_init(struct go_table *table, struct binary *binary);
void go_table_deinit(struct go_table *table);

/* The index of the function around `address`, else of the first after it, else the count. */
uint32_t go_table_index_from(struct go_table *table, uint64_t address);
/* False past the last function, and for a damaged record. */
bool go_table_function(struct go_table *table, uint32_t index, struct go_function *function);
bool go_table_function_at(struct go_table *table, uint64_t address, struct go_function *function);

/* The linker puts the runtime near the start, so this many functions include all of it. */
enum {
    GO_RUNTIME_FUNCTIONS = 16384
};

/* Searches functions from `*index` up to `limit`, and leaves `*index` after the one it finds. */
bool go_table_find(struct go_table *table, const char *name, uint32_t *index, uint32_t limit,
                   struct go_function *function);

static inline bool go_table_find_in_runtime(struct go_table *table, const char *name,
                                            struct go_function *function)
{
    uint32_t index = 0;
    return go_table_find(table, name, &index, GO_RUNTIME_FUNCTIONS, function);
}

/* NULL if no string of a sane length is there. */
const char *go_table_string(struct span strings, uint64_t offset);

struct go_values go_values_begin(struct go_table *table, const struct go_function *function,
                                 uint32_t values);
bool go_values_next(struct go_values *values);
/* -1 where the table has no value. */
int32_t go_value_at(struct go_table *table, const struct go_function *function, uint32_t values,
                    uint64_t address);
