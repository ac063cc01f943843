/*
 * A runtime is a language implementation whose frames, or whose ways of moving between stacks, the
 * native unwind data does not describe.
 *
 *  - It is found in a binary, by what the binary contains and never by its name.
 *  - All that it learns from a binary it learns in a worker, and only its `struct NAME_binary`, its
 *    rules and its names come back. Those are untrusted: use no number in them as an index.
 *  - It is attached to a process when a stack passes through that binary. BPF then has its
 *    `struct NAME_process`, which never changes afterwards, and goes when the process does.
 *  - Its BPF code is loaded once a target has it. Until then the general walker takes its steps.
 *  - What it cannot tell for certain it leaves out, and the stack ends with a reason.
 *
 * If its frames are in a chain on the heap, follow interpreter/interpreter.h instead of steps 1
 * to 3. To add any other, called NAME:
 *  1. In bpf/runtimes/NAME, write contract.h, with the structs NAME_binary, NAME_process,
 *     NAME_position and NAME_scratch, and hooks.h, as bpf/runtimes/dispatch.h describes.
 *  2. In user/runtimes/NAME, define `const struct runtime NAME_runtime`. Its `library` lets
 *     reports look past the language's own locks and queues.
 *  3. Add a line to EACH_STACK_RUNTIME in include/seams.h.
 *  4. Test it on programs whose true stacks are known, load it in the Linux 5.10 and arm64 guests,
 *     and fuzz whatever it parses.
 */
#pragma once

#include "base/table.h"
#include "runtimes/library.h"
#include "symbols/frame.h"
#include "unwind/cfi/rules.h"
#include "unwind/position.h"

/* A binary of the runtime's, where one process has it. */
struct loaded_binary {
    const struct runtime_binaries *facts;
    uint64_t bias;
};

/* Any function but `detect` may be NULL. */
struct runtime {
    const char *name;
    const struct interpreter *interpreter; /* or NULL */
    struct library_names library;

    /* In the worker that reads rules. NULL if the binary has none of this runtime. */
    void *(*detect)(struct binary *binary, struct runtime_binaries *facts);
    void (*close_binary)(void *detected);
    /* Visits the rules of a range of ELF addresses in order, cut to it. CFI fills the gaps. */
    void (*visit_rules)(void *detected, uint64_t start, uint64_t end, rule_visitor *visit,
                        void *context);

    /* In the worker that names, where it is asked before DWARF. NULL if it has no names there. */
    void *(*open_symbols)(struct binary *binary);
    void (*close_symbols)(void *symbols);
    /* Whether it has lines for an address. Quick, as it does not read them. */
    bool (*covers)(void *symbols, uint64_t address);
    /* Appends frames. False, with nothing appended, for an address that is not its code. */
    bool (*look_up)(void *symbols, uint64_t address, symbol_frames *frames);
    /* The bounds of the function that an address is in, for disassembling it. */
    bool (*function_at)(void *symbols, uint64_t address, uint64_t *start, uint64_t *end);
    /* The same for a function's name, for probing it. */
    bool (*find_function)(void *symbols, const char *name, uint64_t *start, uint64_t *end);
    /* For functions that no symbol names: adds texts to free, by start address. "" is no name. */
    void (*name_functions)(const struct binary *binary, struct table *names);

    /* On the draining thread. Fills in its part of what BPF is told, and returns whether it did. */
    bool (*attach)(struct loaded_binary binary, struct runtime_processes *process);
    /* The general walker's step over one of its rules. */
    enum stack_end (*step)(const struct rule *rule, struct snapshot *snapshot,
                           struct walk_position *position);
    /*
     * BPF never runs on a thread that stays asleep, so these fetch what it would have read. The
     * first comes before each step in the binary. Labels are NUL-terminated keys and values. The
     * second is asked about any miss that came without labels, as a process's first ones do.
     */
    void (*read_sleeper)(struct loaded_binary binary, const struct miss_record *miss,
                         struct snapshot *snapshot, struct walk_position *position);
    void (*read_sleeper_labels)(struct loaded_binary binary, const struct miss_record *miss,
                                struct snapshot *snapshot, byte_vector *labels);
};

#define DECLARE_RUNTIME(name) extern const struct runtime name##_runtime;
EACH_RUNTIME(DECLARE_RUNTIME)

/* By runtime_id. */
extern const struct runtime *const runtimes[RUNTIME_COUNT];

#define ALL_RUNTIMES ((1U << RUNTIME_COUNT) - 1)

/* NOLINTBEGIN(bugprone-macro-parentheses): `id` is a name being declared */
#define runtime_for_each(id, mask)                         \
    for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) \
        if ((mask) >> id & 1)
/* NOLINTEND(bugprone-macro-parentheses) */
