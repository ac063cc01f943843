/*
 * Checked reads of one process's memory, for naming what a sample found there.
 *
 * What BPF copied at the sample's moment comes first. Anything else is read from the process as it
 * is now, so the caller must check that it is still what the sample saw. Pages are kept until the
 * memory is freed: make one for each piece of work.
 */
#pragma once

#include "base/allowance.h"
#include "base/table.h"
#include "process/target_reader.h"
#include "unwind/snapshot.h"

/* A binary's pages that are never written, and another task that may have it in the same place. */
struct shared_constants {
    pid_t task; /* or 0 */
    uint64_t start;
    uint64_t end;
    uint64_t signature_address;
    uint64_t signature;
};

/* Set the first three, and leave the rest zero. */
struct target_memory {
    const struct target_reader *reader;
    pid_t task;
    const struct snapshot *copied;     /* or NULL */
    struct table pages;                /* by address; NULL for one that could not be read */
    pid_t spare_task;                  /* asked when `task` fails; or 0 */
    struct shared_constants constants; /* read there when both fail */
    /*
     * May be NULL. With it, pages that the process has never touched are read too, and reads fail
     * while the process has had more than its share of the reading thread's time. That counts
     * from the first read until the memory is freed.
     */
    struct allowance *time;
    int64_t charged_until;
    uint32_t read_count;
    size_t bytes_read;       /* the same ones may count many times */
    unsigned failed_touches; /* of pages that turned out not to be there at all */
    bool is_overdue;
};

#define AUTO_TARGET_MEMORY CLEANUP(target_memory_deinit)

void target_memory_deinit(struct target_memory *memory);

/* Gives zeroes unless every byte could be read. It fails once 8 MiB of pages have been fetched. */
bool target_memory_read(struct target_memory *memory, uint64_t address, void *bytes, size_t size);

/* The same, but never for an untouched page, so that it fails quickly at an address that is a
 * guess. */
bool target_memory_peek(struct target_memory *memory, uint64_t address, void *bytes, size_t size);

/* 0 if it cannot be read, and when `base` is 0, so that a path of pointers needs one check. */
uint64_t target_memory_word(struct target_memory *memory, uint64_t base, int64_t offset);

/* An unsigned number of up to 8 bytes, or 0. */
uint64_t target_memory_number(struct target_memory *memory, uint64_t address, size_t size);

static inline uint64_t target_memory_pointer(struct target_memory *memory, uint64_t address)
{
    return target_memory_number(memory, address, sizeof(uint64_t));
}

/* A NUL-terminated string, cut to fit. */
bool target_memory_text(struct target_memory *memory, uint64_t address, char *text, size_t size);
