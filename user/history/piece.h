/*
 * A piece of history: the samples of one stretch of time, as a plain gzipped pprof file. It is an
 * interval, whose samples have their times, or a summary of several pieces that meet exactly.
 *
 * Its name says what it covers, so a range is found without opening anything. Its gzip header has
 * an extra field, which pprof readers skip, with the totals of its busiest processes and services.
 * That lets a day be charted without unpacking it, and marks the file as one that bpfprof wrote.
 */
#pragma once

#include "base/cursor.h"
#include "history/resample.h"

#define SUMMARIES_FOLDER "summaries"

enum {
    PIECE_NAME_SIZE = 80,
    PIECE_HEADER_SIZE = 4096, /* at most */
    PIECE_BUSIEST = 16,
    PIECE_LONGEST_SERVICE = 127,
};

/* Unix nanoseconds, from `start` up to but not including `end`. */
struct stretch {
    int64_t start;
    int64_t end;
};

static inline int64_t stretch_length(struct stretch time)
{
    return time.end - time.start;
}

/* Its length is not positive if they do not overlap. */
static inline struct stretch stretch_overlap(struct stretch left, struct stretch right)
{
    return (struct stretch){left.start > right.start ? left.start : right.start,
                            left.end < right.end ? left.end : right.end};
}

static inline bool stretch_contains(struct stretch outer, struct stretch inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

struct piece {
    struct stretch time;
    struct span bytes; /* none if it is in a file */
    bool is_summary;
};

typedef VECTOR(struct piece) piece_vector;

struct piece_name {
    char text[PIECE_NAME_SIZE];
};

/* "bpfprof-20260301T140500.000000000Z-10.000000000s.pb.gz" */
struct piece_name piece_name(struct stretch time);
/* From the history directory. Summaries have a folder, so that *.pb.gz counts nothing twice. */
struct piece_name piece_path(const struct piece *piece);
/* Accepts only what piece_name gives. */
bool piece_parse_name(const char *name, struct stretch *time);

/* Appends those in a directory, oldest first. Takes the descriptor. */
int piece_list(int directory, bool are_summaries, piece_vector *pieces);
void piece_sort(piece_vector *pieces);

int piece_encode(const struct profile *profile, byte_vector *bytes);
int piece_encode_summary(const struct profile *profile, enum exactness exactness,
                         byte_vector *bytes);

/* What a sample's work is charted under: its service, or else its process's name, or "". */
uint32_t piece_service_of(const struct profile *profile, uint32_t labels);

struct named_totals {
    size_t count;
    struct named_total {
        const char *name;
        int64_t value;
    } items[PIECE_BUSIEST];
};

/* Totals are in the profile's default sample type. Strings point into the bytes. */
struct piece_header {
    int64_t total;
    struct named_totals processes;
    /* Version 1 lacks these. */
    const char *sample_type; /* or NULL */
    enum exactness exactness;
    struct named_totals services; /* none unless a sample has one */
};

/* Needs only the first PIECE_HEADER_SIZE bytes. Fails for a file that bpfprof did not write. */
bool piece_read_header(struct span bytes, struct piece_header *header);
