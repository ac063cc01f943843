/*
 * The general walker, which finishes what the BPF walker could not. It keeps every register,
 * evaluates any rule, and infers one where there is none.
 */
#pragma once

#include "unwind/unwind_file.h"

/* What is mapped at an address. */
struct code_region {
    struct unwind_file *file; /* NULL for generated code */
    uint64_t bias;
};

/*
 * Gives STACK_GOES_ON, STACK_NOT_CODE, or another reason why the code there cannot be unwound.
 * The file must stay valid until the walk ends.
 */
typedef enum stack_end code_finder(uint64_t address, struct code_region *region, void *context);

struct walked_frame {
    uint64_t address;
    uint64_t rule_address; /* where its rule was looked up; a signal trampoline's is one lower */
    bool is_exact;
    struct rule inferred; /* RULE_MISSING unless it was inferred, and led to a likely caller */
};

typedef VECTOR(struct walked_frame) walked_frames;

struct walk_request {
    const struct miss_record *miss;
    struct snapshot *snapshot;
    size_t depth; /* frames that the kernel has already walked */
    code_finder *find_code;
    void *context;
};

struct walker;

struct walker *walker_create(void);
void walker_destroy(struct walker *walker);

/* Replaces `frames` with the rest of the stack. */
enum stack_end walker_finish(struct walker *walker, const struct walk_request *request,
                             walked_frames *frames);
