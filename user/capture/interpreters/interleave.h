/* Merges a native stack with an interpreter's frames, in their true order. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"
#include "seams.h"
#include "unwind/stack_end.h"

#define NO_FRAME UINT32_MAX

enum native_role {
    NATIVE_ELSEWHERE,
    NATIVE_IN_INTERPRETER,
    NATIVE_IN_LOOP,
};

/* Frames are a recording's, and lists of them are leaf first. */
struct native_frame {
    uint32_t id;
    enum native_role role;
    uint64_t sp;
    bool may_call_jit;
};

struct anchored_frame {
    uint32_t id; /* NO_FRAME if it only carries an anchor */
    uint64_t anchor;
};

typedef VECTOR(struct native_frame) native_frames;
typedef VECTOR(struct anchored_frame) anchored_frames;

/*
 * Appends to `merged`, and returns how that stack ends. Where the native frames gave out, the rest
 * of the interpreter's follow a `gap`. A call of the loop whose frames are missing ends the stack.
 */
enum stack_end interleave(const native_frames *native, enum stack_end native_end,
                          const anchored_frames *interpreted, enum chain_outcome outcome,
                          uint32_t gap, u32_vector *merged);
