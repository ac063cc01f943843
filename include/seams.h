/*
 * The tables of language runtimes and of triggers, which are the BPF halves of sources.
 * user/runtimes/runtime.h and user/sources/source.h say how to add to them.
 */
#pragma once

#include "types.h"

/* The runtimes that generate code: see user/runtimes/generated/generator.h. */
#define EACH_GENERATOR(USE) \
    USE(hotspot)            \
    /* keeps the last line like the others */

#define EACH_RUNTIME(USE) \
    USE(go)               \
    EACH_GENERATOR(USE)   \
    /* keeps the last line like the others */

#define EACH_TRIGGER(USE) \
    USE(clock)            \
    USE(waits)            \
    USE(events)           \
    USE(malloc)           \
    /* keeps the last line like the others */

#define RUNTIME_ID(name) RUNTIME_##name,
#define TRIGGER_ID(name) TRIGGER_##name,

enum runtime_id {
    EACH_RUNTIME(RUNTIME_ID) RUNTIME_COUNT
};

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

/* What each runtime found in one ELF file. `present` has a bit for each that is there. */
struct runtime_binaries {
    __u64 present;
    EACH_RUNTIME(BINARY_MEMBER)
};

/* What BPF is told of one process. A runtime's part is fixed once its bit is in `attached`. */
struct runtime_processes {
    __u64 attached;
    EACH_RUNTIME(PROCESS_MEMBER)
};

/* What a walk carries from frame to frame, and from BPF to the general walker. */
struct runtime_positions {
    EACH_RUNTIME(POSITION_MEMBER)
};

struct trigger_settings {
    EACH_TRIGGER(SETTINGS_MEMBER)
};

/* What a sample's trigger says of it. */
union trigger_details {
    EACH_TRIGGER(DETAILS_MEMBER)
};
