/*
 * The executable mappings of one address space, over time.
 *
 * The kernel reports what is mapped but not what is unmapped. So a mapping holds until another
 * takes its place, and is then kept for as long as earlier samples may still arrive.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/vector.h"

enum {
    /* From so many on, anonymous memory is joined to the nearest, with the gap between them. */
    MANY_MAPPINGS = 4096,
    MAX_MAPPINGS = 65536,
};

/* As a line of /proc/PID/maps or a perf event has it. */
struct mapping_report {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    uint64_t generation; /* 0 when not known */
    const char *path;
    bool is_writable; /* only an event says */
};

/* What one mmap call mapped. Its pieces and its forks share it. */
struct mapped_file {
    int references;
    dev_t device;
    uint64_t inode;
    uint64_t generation;
    int64_t seen_at; /* CLOCK_MONOTONIC; it was mapped by then */
    bool is_program;
    bool is_not_elf;
    bool was_sampled;
    bool is_copy;         /* the memory is anonymous, and was found to hold the file's code */
    bool met_shortage;    /* of descriptors, when it could last not be opened */
    pid_t unreadable_for; /* the last process through which it could not be opened */
    int64_t retry_at;     /* and until when that is not tried again */
    int64_t retry_pause;
    int64_t stalled_until;  /* its file system did not answer, and is left alone until then */
    uint64_t identity;      /* of the file that was opened for it, or 0 */
    uint64_t fingerprint;   /* of that file if it has a build ID, or 0 */
    uint64_t image_offset;  /* where the binary starts, if the file is an archive */
    uint64_t image_address; /* where its header is, if it exists only in memory */
    char path[];
};

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    int64_t from;
    int64_t until;
    struct mapped_file *file; /* NULL for anonymous memory */
    bool is_shared_memory;    /* anonymous, but with a name that the kernel made up */
};

struct mappings {
    VECTOR(struct mapping) current; /* in order, and apart */
    VECTOR(struct mapping) replaced;
    int64_t replaced_at; /* the last time that any was */
};

void mappings_deinit(struct mappings *mappings);
void mappings_inherit(struct mappings *child, const struct mappings *parent);

bool mapping_is_anonymous(const char *path);

/* A new reference, or NULL if the report is of anonymous memory. */
struct mapped_file *mapped_file_create(const struct mapping_report *report, int64_t time);

void mapped_file_release(struct mapped_file *file);

/* Takes over the mapping's reference to its file. Fails if there are too many. */
bool mappings_add(struct mappings *mappings, struct mapping mapping);

/*
 * In place of mappings_add for anonymous memory, if there are many mappings and a neighbour is
 * anonymous too. All that is mapped below must be known, and above unless it `only_looks_below`.
 */
bool mappings_bridge(struct mappings *mappings, uint64_t start, uint64_t end,
                     bool only_looks_below);

/* The range lies within one mapping. */
void mappings_remove(struct mappings *mappings, uint64_t start, uint64_t end, int64_t time);

/* Says that some anonymous memory has held a file all along. Takes over the reference. */
void mappings_reveal(struct mappings *mappings, struct mapping mapping);

/* Whether anything is or was mapped in the range. */
bool mappings_overlap(const struct mappings *mappings, uint64_t start, uint64_t end);

/* Valid until the next change. */
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address,
                                    int64_t time);

void mappings_forget_before(struct mappings *mappings, int64_t time);
