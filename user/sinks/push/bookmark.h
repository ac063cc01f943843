/*
 * How far pushing has got, kept beside the history so that a restart neither skips nor repeats.
 *
 * The file is lines of 16 hexadecimal digits. The first is the Unix time in nanoseconds up to which
 * all is settled. Any others are the identities of the parts of the next interval that are.
 */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

#define BOOKMARK_FILE "bpfprof-pushed.txt"

struct bookmark {
    int file;      /* or -1, to keep it in memory only */
    int64_t until; /* 0 if nothing was ever pushed */
    u64_vector parts;
    bool has_warned;
};

/* Opens or creates the file in a history directory. Returns a descriptor or a negative errno. */
int bookmark_open(int directory);

/* Borrows the file. */
void bookmark_init(struct bookmark *bookmark, int file);
void bookmark_deinit(struct bookmark *bookmark);

bool bookmark_has_part(const struct bookmark *bookmark, uint64_t identity);
/* Stores `parts`, after some were added to it. */
void bookmark_save(struct bookmark *bookmark);
/* Forgets the parts, and stores it. */
void bookmark_advance(struct bookmark *bookmark, int64_t until);
