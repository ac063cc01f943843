/*
 * The instructions of generated code, read from a running process, and what has been learnt of
 * them. A JIT may have written others since the sample, so every step by them is checked where it
 * leads.
 */
#pragma once

#include "unwind/code/inference.h"

enum {
    CODE_PAGE_SIZE = 4096
};

struct live_code;

struct live_code *live_code_create(void);
void live_code_destroy(struct live_code *code);

struct code_pages {
    uint64_t process; /* a serial number */
    /* Fails for a page that is not generated code. */
    bool (*read)(void *context, uint64_t address, uint8_t page[CODE_PAGE_SIZE]);
    void *context;
};

/* The calls that follow are about this process, as it is now. */
void live_code_begin(struct live_code *code, struct code_pages pages);

struct code_view live_code_view(struct live_code *code);

/* What is remembered of one address, for as long as it holds the same first instructions. */
struct code_place {
    uint64_t key;
    struct inferred_frame frame;
    bool is_counted;
    bool has_frame_pointer;
};

/* Valid until the next call. Sets `approval` to the CODE_APPROVAL. NULL if it cannot be read. */
struct code_place *live_code_examine(struct live_code *code, uint64_t address, bool is_exact,
                                     uint64_t *approval);

/* Notes whether the frame pointer was the way to a frame's caller. `place` may be NULL. */
void live_code_count(struct live_code *code, struct code_place *place, bool has_frame_pointer);
bool live_code_keeps_frame_pointers(struct live_code *code);
