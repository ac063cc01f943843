/*
 * A piece of history: the timed samples of one stretch of time, as a plain gzipped pprof file.
 *
 * Its name says what it covers, so a range is found without opening anything. Its gzip header has
 * an extra field, which pprof readers skip, with the totals of its busiest processes. That lets a
 * day be charted without unpacking it, and marks the file as one that bpfprof wrote.
 */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

enum {
    PIECE_NAME_SIZE = 80,
    PIECE_HEADER_SIZE = 1024, /* at most */
    PIECE_PROCESSES = 16,
};

/* Unix nanoseconds, from `start` up to but not including `end`. */
struct stretch {
    int64_t start;
    int64_t end;
};

struct piece {
    struct stretch time;
    struct span bytes; /* none if it is in a file */
};

typedef VECTOR(struct piece) piece_vector;

struct piece_name {
    char text[PIECE_NAME_SIZE];
};

/* "bpfprof-20260301T140500.000000000Z-10.000000000s.pb.gz" */
struct piece_name piece_name(struct stretch time);
/* Accepts only what piece_name gives. */
bool piece_parse_name(const char *name, struct stretch *time);

/* Appends those in a directory, oldest first. Takes the descriptor. */
int piece_list(int directory, piece_vector *pieces);
void piece_sort(piece_vector *pieces);

int piece_encode(const struct profile *profile, byte_vector *bytes);

/* In the profile's default sample type. */
struct piece_summary {
    int64_t total;
    size_t count;
    struct process_total {
        const char *name; /* points into the bytes */
        int64_t value;
    } processes[PIECE_PROCESSES];
};

/* Needs only the header. Fails for a file that piece_encode did not make. */
bool piece_read_summary(struct span bytes, struct piece_summary *summary);
