/* A walk along an interpreter's chain of frames, which is the same in BPF and in user space. */
#pragma once

#include "records.h"
#include "tables.h"

/* A step adds at most one frame, and some only look for the thread. */
#define MAX_CHAIN_STEPS 4096
#define CHAIN_FRAME_WORDS (sizeof(struct chain_frame) / sizeof(__u64))
#define MAX_CHAIN_WORDS (MAX_USER_FRAMES + MAX_CHAIN_FRAMES * CHAIN_FRAME_WORDS)

#define CURSOR_MEMBER(name) struct name##_cursor name; /* NOLINT(bugprone-macro-parentheses) */

struct chain {
    struct loaded_interpreter interpreter;
    __u64 thread_pointer;
    __u64 arguments[2];            /* of the system call that the thread is in, if it is in one */
    __u64 leaf_address;            /* of the running instruction; 0 for a sleeper */
    __u64 last_preserved_register; /* r15 or x28, at the leaf; 0 for a sleeper */
    /* Whatever the last walk of this thread left here, or anything at all: check it. */
    __u64 hint;
    __u32 is_urgent; /* set it if naming needs the process alive; a new `hint` counts as that */
    __u32 stage;     /* 0 at the first step; the rest is the interpreter's business */
    union {
        EACH_INTERPRETER(CURSOR_MEMBER)
    } cursor; /* not cleared between walks */

    struct target_memory *memory; /* only in user space */
    __u64 process_key;            /* these only in BPF */
    __u64 copied_bytes;

    struct record_header header;
    struct chain_summary summary;
    __u64 words[MAX_CHAIN_WORDS];
};

static inline __attribute__((always_inline)) struct chain_summary
chain_summary_at_start(const struct loaded_interpreter *interpreter)
{
    return (struct chain_summary){
        .bias = interpreter->bias,
        .code_address = interpreter->bias + interpreter->binary.loop[0].start,
        .runtime = interpreter->binary.runtime,
    };
}
