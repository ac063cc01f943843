/*
 * The tables of language runtimes and of triggers, which are the BPF halves of sources.
 * user/runtimes/runtime.h and user/sources/source.h say how to add to them.
 */
#pragma once

#include "types.h"

/* The runtimes that generate code: see user/runtimes/generated/generator.h. */
#define EACH_GENERATOR(USE) \
    USE(hotspot)            \
    USE(v8)                 \
    /* keeps the last line like the others */

/* Those whose frames are on the native stack. */
#define EACH_STACK_RUNTIME(USE) \
    USE(go)                     \
    EACH_GENERATOR(USE)         \
    /* keeps the last line like the others */

/* Those whose frames are in a chain on the heap. */
#define EACH_INTERPRETER(USE) \
    USE(python)               \
    USE(php)                  \
    USE(ruby)                 \
    USE(perl)                 \
    /* keeps the last line like the others */

#define EACH_RUNTIME(USE) EACH_STACK_RUNTIME(USE) EACH_INTERPRETER(USE)

#define EACH_TRIGGER(USE) \
    USE(clock)            \
    USE(waits)            \
    USE(wakers)           \
    USE(events)           \
    USE(refills)          \
    USE(malloc)           \
    /* keeps the last line like the others */

#define RUNTIME_ID(name) RUNTIME_##name,
#define TRIGGER_ID(name) TRIGGER_##name,

enum runtime_id {
    EACH_RUNTIME(RUNTIME_ID) RUNTIME_COUNT
};

#define COUNT_ONE(name) +1 /* NOLINT(bugprone-macro-parentheses): it is one term of a sum */
#define FIRST_INTERPRETER (EACH_STACK_RUNTIME(COUNT_ONE))
#define ALL_INTERPRETERS ((1U << RUNTIME_COUNT) - (1U << FIRST_INTERPRETER))

enum trigger_id {
    EACH_TRIGGER(TRIGGER_ID) TRIGGER_COUNT
};

/* The Makefile lists the contract.h of every folder in bpf/runtimes and bpf/sources here. */
#include "each_contract.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared */
#define BINARY_MEMBER(name) struct name##_binary name;
#define PROCESS_MEMBER(name) struct name##_process name;
#define POSITION_MEMBER(name) struct name##_position name;
#define SCRATCH_MEMBER(name) struct name##_scratch name;
#define SETTINGS_MEMBER(name) struct name##_settings name;
#define DETAILS_MEMBER(name) struct name##_details name;
/* NOLINTEND(bugprone-macro-parentheses) */

#include "interpreters.h"

/* What each runtime found in one ELF file. `present` has a bit for each that is there. */
struct runtime_binaries {
    __u64 present;
    EACH_STACK_RUNTIME(BINARY_MEMBER)
    struct interpreter_binary interpreter;
};

/* What BPF is told of one process. A runtime's part is fixed once its bit is in `attached`. */
struct runtime_processes {
    __u64 attached;
    EACH_STACK_RUNTIME(PROCESS_MEMBER)
    struct loaded_interpreter interpreters[RUNTIME_COUNT - FIRST_INTERPRETER];
};

/* What a walk carries from frame to frame, and from BPF to the general walker. */
struct runtime_positions {
    EACH_STACK_RUNTIME(POSITION_MEMBER)
};

struct trigger_settings {
    EACH_TRIGGER(SETTINGS_MEMBER)
};

/* What a sample's trigger says of it. */
union trigger_details {
    EACH_TRIGGER(DETAILS_MEMBER)
};
