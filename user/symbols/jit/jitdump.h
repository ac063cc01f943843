/*
 * A jitdump file: timed records of code being generated and moved, with its lines and unwind data.
 * The same address can hold different functions over time. Only the ranges are held in memory.
 */
#pragma once

#include "base/range_index.h"
#include "base/table.h"
#include "symbols/frame.h"

enum {
    JITDUMP_MAX_RECORDS = 1 << 22,
    JITDUMP_MAX_FUNCTIONS = 1 << 20,
    JITDUMP_MAX_NAME = 1024,
    JITDUMP_MAX_LINES_SIZE = 16 << 20, /* of one function's record */
    JITDUMP_MAX_UNWIND_SIZE = 1 << 20,
};

/* One function's stay at one address. */
struct jitted_code {
    uint64_t start;
    uint64_t first_start; /* before any move; its lines and unwind data refer to this */
    int64_t from;
    int64_t until;
    uint64_t record;
    uint64_t lines_record;  /* or 0 */
    uint64_t unwind_record; /* or 0 */
};

/* All zeroes is an empty one. */
struct jitdump {
    uint64_t read_size;
    size_t record_count;
    bool has_usable_times;
    uint32_t line_address_excess;
    VECTOR(struct jitted_code) stays;
    struct range_index code;    /* to an index in `stays` */
    struct table pending_lines; /* code address to record offset */
    uint64_t pending_unwind;    /* a record that belongs to the next function, or 0 */
    bool has_unwind_data;
    byte_vector unwind_data;
    char name[JITDUMP_MAX_NAME];
    byte_vector lines;
    uint64_t lines_record;
};

/* Reads what has been appended since the last call. */
void jitdump_update(struct jitdump *dump, int descriptor);
void jitdump_deinit(struct jitdump *dump);
size_t jitdump_memory(const struct jitdump *dump);

/* What was at the address at a CLOCK_MONOTONIC time, or last for time 0. NULL if nothing. */
const struct jitted_code *jitdump_find(struct jitdump *dump, uint64_t address, int64_t time);

/* The frame's strings are valid until the next call. */
bool jitdump_describe(struct jitdump *dump, int descriptor, const struct jitted_code *code,
                      uint64_t address, struct symbol_frame *frame);

/* The function's .eh_frame, valid until the next call, and its address before any move. */
struct span jitdump_read_eh_frame(struct jitdump *dump, int descriptor,
                                  const struct jitted_code *code, uint64_t *address);
