/*
 * Where a binary's Go runtime keeps its goroutines, its heap profile and its collector's figures.
 *
 * Fields are found in the binary's type descriptions. Variables have none, so each is picked out of
 * the code of functions that use it. Whoever reads one in a process checks it there too.
 */
#pragma once

#include "runtimes/go/binary/runtime.h"

enum {
    GO_MAX_WAIT_REASONS = 96,
    GO_MAX_QUEUE_HEADS = 48,
    GO_PAUSE_HISTORY = 256,
};

/* These are offsets, and 0 if not known. No field at 0 is among them. */
struct go_g_fields {
    uint16_t size;
    uint16_t status, id, turns, wait_reason, wait_since, sudog;
    uint16_t system_call_sp, system_call_pc, creator, start;
    uint16_t m_thread;
};

struct go_heap_fields {
    uint16_t span_size, span_start, span_pages, span_class, span_state, span_object_size;
    uint16_t span_specials, special_size, special_offset, special_offset_size;
    uint16_t sudog_size, sudog_element, sudog_channel, sudog_next_of_g;
    uint16_t mark_queue_size; /* of what a processor has before its write barrier's buffer */
};

struct go_range {
    uint64_t start;
    uint64_t end;
};

/* These are ELF addresses, and 0 if not known. */
struct go_variables {
    uint64_t goroutine_count, goroutines;
    uint64_t buckets, profile_rate, profile_cycle;
    uint64_t arenas;
    uint64_t pause_lengths; /* followed by their ends, and the number of cycles */
    uint64_t cycle_times;   /* four: the start and end of each of a cycle's pauses */
    uint64_t pacer, heap_in_use;
    /* The words that the collector loads to find its roots, which include the finalizers' queue. */
    uint64_t queue_heads[GO_MAX_QUEUE_HEADS];
    struct go_range with_pointers[2]; /* the variables that can hold any */
};

struct go_internals {
    uint32_t release;
    uint32_t can_read_heap_profile; /* if the program cannot, the linker turns sampling off */
    struct go_layout layout;
    struct go_g_fields g;
    struct go_heap_fields heap;
    struct go_variables variables;
    char wait_reasons[GO_MAX_WAIT_REASONS][48];
};

void go_internals_read(struct go_table *table, struct go_internals *internals);
bool go_can_read_heap_profile(struct go_table *table);
