/*
 * A generator is a runtime whose frames lie on the native stack, in code that it has generated.
 *
 *  - It claims addresses. Both walkers leave a frame at a claimed address to its step.
 *  - A step yields a generated_frame: where the code or the method is, an identity that was read at
 *    the same moment, and a position. The kernel's step takes the common cases. The general
 *    walker's takes the rest, and may teach the kernel a rule for the next time.
 *  - A frame is named from the process's memory when it is first seen, for which the kernel wakes
 *    bpfprof at once. If the identity there differs by then, the frame stays unnamed.
 *  - Everything in a process's memory is untrusted, and may change between two reads.
 *
 * To add one, called NAME, do as runtime.h says for any runtime, but:
 *  1. Its line goes in EACH_GENERATOR in include/seams.h.
 *  2. Its hooks.h also has the two hooks of bpf/runtimes/generators.h.
 *  3. It defines `const struct generator NAME_generator` too. NAME_runtime needs only `detect`.
 */
#pragma once

#include "base/log.h"
#include "process/target_memory.h"
#include "unwind/walker.h"

/* Its strings are valid until the next call of the generator. */
struct frame_naming {
    const struct generated_frame *callee; /* given, if that frame's naming set `informs_next` */
    bool informs_next;
    bool wants_next;     /* which is GENERATED_IS_OPTIONAL */
    const char *tier;    /* a constant, as in "interpreted" */
    symbol_frames calls; /* innermost first, or none to leave the frame out */
};

enum {
    LONGEST_THREAD_NAME = 255
};

/* All run on the draining thread. The instance may keep `memory`, which each sample renews. */
struct generator {
    const char *language; /* the name of its frames' mapping, as in "java" */

    /*
     * Gives -EAGAIN if the runtime has not started yet. With any other failure the process is left
     * to frame pointers and perf maps, and the user is told `advice` once.
     */
    int (*open)(struct loaded_binary binary, struct target_memory *memory, void **instance,
                struct error *advice);
    void (*close)(void *instance);
    /* Fills in its part of what BPF is told. */
    void (*describe)(const void *instance, struct runtime_processes *process);

    /*
     * `is_generated` is whether no file is mapped there, or else a second mapping of the runtime's
     * own binary. It answers as the hook in BPF does.
     */
    bool (*claims)(const void *instance, uint64_t address, bool is_generated);
    /* The frame counts even if the stack does not go on. */
    enum stack_end (*step)(void *instance, struct snapshot *snapshot,
                           struct walk_position *position, struct generated_step *step);
    /*
     * STACK_GOES_ON, or STACK_CODE_GONE if it is too late to tell. Anything else says that the step
     * which led here was wrong, and ends the stack before this frame.
     */
    enum stack_end (*name)(void *instance, const struct generated_frame *frame,
                           struct frame_naming *naming);
    /* `thread` is its ID as the process sees it, and it was running at `time`. May be NULL. */
    bool (*name_thread)(void *instance, pid_t thread, int64_t time,
                        char name[LONGEST_THREAD_NAME + 1]);
};

#define DECLARE_GENERATOR(name) extern const struct generator name##_generator;
EACH_GENERATOR(DECLARE_GENERATOR)

/* By runtime_id. NULL for a runtime that is not one. */
extern const struct generator *const generators[RUNTIME_COUNT];

#define GENERATOR_BIT(name) | 1U << RUNTIME_##name
#define ALL_GENERATORS (0 EACH_GENERATOR(GENERATOR_BIT))
