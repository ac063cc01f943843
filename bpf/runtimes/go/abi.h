/*
 * What both walkers know of Go's runtime. A thread is an `m`. It has a `g` for each stack it can
 * run on: `g0` for the system stack, one for signals, and `curg`, the goroutine it is running.
 */
#pragma once

#include "types.h"

/* The same in every release, and checked against each binary's type descriptions. */
#define GO_G_STACK_LOW 0
#define GO_G_STACK_HIGH 8
#define GO_G_M 48
#define GO_G_SAVED_SP 56
#define GO_G_SAVED_PC 64
#define GO_M_G0 0

enum go_label_format {
    GO_LABELS_NONE,
    GO_LABELS_MAP,   /* a pointer to a map from string to string */
    GO_LABELS_SLICE, /* a pointer to a slice of pairs of strings, since Go 1.24 */
};

/* The offsets that differ between releases. All zeroes when they are not known. */
struct go_layout {
    __u16 m_goroutine;
    __u16 g_saved_link;
    __u16 g_labels;
    __u16 label_format;
};

/* Also the start of a slice. */
struct go_string {
    __u64 data;
    __u64 length;
};

/* As maps were until Go 1.24. */
struct go_map {
    __u64 count;
    __u8 flags;
    __u8 bucket_count_log;
    __u8 unused[6];
    __u64 buckets;
};

#define GO_BUCKET_ENTRIES 8
#define GO_FIRST_LIVE_HASH 5 /* lower ones mark an entry as empty or moved */

struct go_bucket {
    __u8 hashes[GO_BUCKET_ENTRIES];
    struct go_string keys[GO_BUCKET_ENTRIES];
    struct go_string values[GO_BUCKET_ENTRIES];
    __u64 overflow;
};
