/*
 * The general walker, which finishes what the BPF walker could not. It can keep every register,
 * evaluate any rule, and guess where there is none.
 *
 * It reads no file. It asks for what it needs, and when the answer is STACK_WAITS_FOR_FILE, the
 * walk can be taken up again later. Most frames need only the rule that the kernel would have used,
 * so the fuller facts of an address, which cost a request each, are asked for only where those
 * fail.
 */
#pragma once

#include "runtimes/runtime.h"
#include "unwind/address_facts.h"
#include "unwind/live_code.h"

/* What is mapped at an address. */
struct code_region {
    void *file; /* NULL for generated code */
    uint64_t bias;
    uint64_t entry; /* the file's ELF entry point */
    const struct runtime_binaries *runtimes;
    struct rule loop_rule; /* for generated code that runs in an interpreter's frame; or zeroes */
};

/* What a runtime's step over its generated code gives. It starts as all zeroes. */
struct generated_step {
    struct generated_frame frame;
    struct generated_frame caller; /* if the step is over two */
    /* The kernel's step finds `rule` with taught_rule(key), unless the key is 0. */
    uint64_t rule_key;
    struct rule rule;
    bool needs_mapping; /* not for the runtime to set */
};

/* Each gives STACK_GOES_ON, or the reason why not. What they give is valid until the walker
 * returns. */
struct code_reader {
    enum stack_end (*find_code)(void *context, uint64_t address, struct code_region *region);
    /* These take ELF addresses. */
    enum stack_end (*find_rule)(void *context, void *file, uint64_t address, struct rule *rule);
    enum stack_end (*find_facts)(void *context, void *file, uint64_t address, bool is_exact,
                                 const struct address_facts **facts);
    /* If a runtime claims the address, takes its step and sets `end`. May be NULL. */
    bool (*step_generated)(void *context, const struct code_region *region,
                           struct walk_position *position, struct generated_step *step,
                           enum stack_end *end);
    /* The row that a jitdump has for generated code. NULL for a process without one. */
    enum stack_end (*find_jit_facts)(void *context, uint64_t address,
                                     const struct address_facts **facts);
};

struct walked_frame {
    uint64_t address;
    uint64_t rule_address; /* where its rule was looked up; a signal trampoline's is one lower */
    bool is_exact;
    struct rule inferred; /* RULE_MISSING unless it was inferred, and led to a likely caller */
    bool is_claimed;
    struct generated_step generated;
    uint64_t sp;
    uint64_t code_approval; /* for generated code that has been read, and otherwise 0 */
};

struct walk_request {
    const struct miss_record *miss;
    struct snapshot *snapshot;
    size_t depth; /* frames that the kernel has already walked */
    const struct code_reader *reader;
    void *context;
    struct live_code *live_code; /* NULL if the process's code cannot be read */
};

/* How far a walk has got. */
struct walk_progress {
    VECTOR(struct walked_frame) frames;
    struct walk_position position;
    size_t careful_frames; /* so many are stepped over with every register kept */
    enum stack_end end;    /* STACK_GOES_ON until it has ended */
};

/* `progress` is all zeroes, or an earlier one whose memory is used again. */
void walker_begin(struct walk_progress *progress, const struct miss_record *miss);
/* Goes on to the end, or to STACK_WAITS_FOR_FILE. */
enum stack_end walker_continue(struct walk_progress *progress, const struct walk_request *request);
/* Ends a walk that waits, with the frame that it has reached. */
void walker_give_up(struct walk_progress *progress, enum stack_end reason);
