/*
 * Named recordings. Sampling never stops, so a recording is only a name for a range of history.
 * The table has a fixed size, and the oldest finished recording makes way for a new one. A visible
 * one never makes way because of hidden ones.
 */
#pragma once

#include "base/cursor.h"
#include "base/log.h"
#include "base/vector.h"

#define RECORDINGS_FILE "bpfprof-recordings.txt"

enum {
    MOST_VISIBLE_RECORDINGS = 50,
    MOST_RECORDINGS = 100,
    RECORDING_NAME_SIZE = 104,
};

/* Times are Unix milliseconds, which a page's numbers hold exactly. */
struct named_range {
    int64_t start; /* also its ID */
    int64_t end;   /* 0 while it runs */
    uint64_t is_hidden;
    char name[RECORDING_NAME_SIZE];
};

struct recordings {
    uint64_t count;
    struct named_range items[MOST_RECORDINGS]; /* newest first */
};

int recordings_start(struct recordings *recordings, const char *name, int64_t now,
                     struct error *error);
struct named_range *recordings_find(struct recordings *recordings, int64_t id);

/* One line each. The table may be any bytes at all. */
void recordings_format(const struct recordings *recordings, byte_vector *text);
void recordings_parse(struct recordings *recordings, struct span text);

void recordings_write_json(const struct recordings *recordings, FILE *stream);
