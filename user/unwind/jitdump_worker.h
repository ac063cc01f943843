/* The worker that reads the unwind data in jitdump files. */
#pragma once

#include "sandbox/worker_kind.h"
#include "symbols/jit/jitdump.h"
#include "unwind/address_facts.h"

extern const struct worker_kind jitdump_worker_kind;

/* An envelope with the file comes along. The reply is a byte of flags, and the address's facts. */
struct jitdump_request {
    int64_t pid;
    int64_t start_time;
    uint64_t address;
    int64_t time;
};

enum jitdump_reply_flag {
    JITDUMP_HAS_UNWIND_DATA = 1, /* for any function */
    JITDUMP_CODE_IS_LATEST = 2,  /* the file tells of no other code there since */
};

/* Gives STEP_FROM_CFI or STEP_FROM_NOTHING. The row's expressions are valid until the next call. */
void jitdump_examine(struct jitdump *dump, int descriptor, const struct jitted_code *code,
                     uint64_t address, struct address_facts *facts);
