/*
 * An interpreter is a runtime whose frames are in a chain on the heap, while the native stack shows
 * only its loop.
 *
 *  - BPF walks the chain at the moment of the sample, a step at a time. For a thread that is asleep
 *    user space takes the same steps, from the same source.
 *  - A frame is a function's place, an identity and a position. The first time that BPF meets an
 *    identity it copies the memory that names it, since the function or its process may not last.
 *  - Anchors say which native call of the loop runs which frames, and the two stacks are merged.
 *  - In a merged stack, naming leaves out the interpreter's native functions that are plumbing, and
 *    those that have no name.
 *  - The common code marks and counts what is missing, gives advice on a release that is not
 *    supported, and bounds the time and memory that one process can cost.
 *
 * To add one, called NAME, with CPython for a model:
 *  1. In bpf/runtimes/NAME, write contract.h, with the structs NAME_binary and NAME_cursor, and
 *     hooks.h, with NAME_step_chain (bpf/runtimes/chain_walk.h). A step has no loop that the
 *     verifier would find long: it keeps its place in the cursor, and returns CHAIN_GOES_ON.
 *  2. In user/runtimes/NAME, define `const struct runtime NAME_runtime`, with `interpreter`,
 *     `.attach = interpreter_attach`, and a `detect` that calls interpreter_describe.
 *  3. Add a line to EACH_INTERPRETER in include/seams.h.
 *  4. Test it as runtime.h says, and add it to docs/runtimes.md.
 */
#pragma once

#include "chain.h"
#include "process/target_memory.h"
#include "runtimes/runtime.h"

/* It holds from its position to the next one's. Line 0 is none. */
struct line_start {
    uint32_t position;
    uint32_t line;
};

typedef VECTOR(struct line_start) line_starts;

struct interpreted_function {
    char *name; /* both are freed with it; `file` may be NULL */
    char *file;
    uint32_t start_line;
    bool is_hidden;        /* the interpreter made it up for its own ends */
    bool position_is_line; /* and so it has no `lines` */
    line_starts lines;
};

/* The chain that these are given has its `interpreter` and its `memory`, and a cleared cursor. */
struct interpreter {
    const char *mapping;   /* as in "[python]" */
    const char *title;     /* as in "CPython" */
    const char *supported; /* as in "3.9 to 3.15" */

    enum chain_outcome (*step_chain)(struct chain *chain);
    /* Fails unless what is there has the frame's identity. The caller frees what was filled in. */
    bool (*read_function)(struct chain *chain, const struct chain_frame *frame,
                          struct interpreted_function *function);
    /* Its native functions that are plumbing, as fnmatch patterns that end with NULL. */
    const char *const *plumbing;

    /* The rest may be NULL. The name that the program gave a chain's `thread`, to free; or NULL. */
    char *(*read_thread_name)(struct chain *chain, uint64_t thread);
    /* A label, and its value for each `state` of a chain. NULL leaves it out. */
    const char *state_key;
    const char *states[4];
};

/* The symbol that a binary exports under a name. False if it has none, or only imports it. */
bool interpreter_find_export(const struct binary *binary, const char *name,
                             struct address_range *range);

/* Whether it links a library whose name starts so. `detect` may say so, to have BPF loaded early.
 */
bool interpreter_is_needed(const struct binary *binary, const char *library);

/* Fills in the common facts of a supported release, given the function that is its loop. */
void interpreter_describe(struct binary *binary, enum runtime_id runtime, struct address_range loop,
                          struct interpreter_binary *facts);

/* The largest function that the one at an address jumps to the start of. Empty if there is none. */
struct address_range interpreter_find_tail_call(struct binary *binary, uint64_t address);

/* After interpreter_describe, for one whose JIT is as capture/interpreters/frameless_jit.h says. */
void interpreter_describe_frameless_jit(struct binary *binary, struct interpreter_binary *facts);

bool interpreter_attach(struct loaded_binary binary, struct runtime_processes *process);

/* NULL unless the binary has an interpreter, in a release that is supported or not. */
const struct interpreter *interpreter_in(const struct runtime_binaries *facts);

bool interpreter_is_plumbing(const struct interpreter *interpreter, const char *function);
