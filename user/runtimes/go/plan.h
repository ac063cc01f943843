/*
 * What Go's table of frame sizes does not say about a function.
 *
 * That table follows the stack pointer only through a function's own frame. A few functions of the
 * runtime, written in assembly, move it elsewhere. They are known by name, and the instructions
 * that do it are found in their code, so that a sample in the middle of a switch is right too.
 */
#pragma once

#include "runtimes/go/binary/pclntab.h"

enum go_frame {
    GO_FRAME_ORDINARY,
    GO_FRAME_UNKNOWN,
    GO_FRAME_ROOT,
    GO_FRAME_SIGNAL_RETURN,
    GO_FRAME_SIGNAL_HANDLER,
    GO_FRAME_INJECTED,
    GO_FRAME_SCHEDULER,
    GO_FRAME_CLONE,
    GO_FRAME_VFORK,
    GO_FRAME_KEEPS_LINK, /* arm64: the return address is only in the link register */
    GO_FRAME_POPPED,     /* the frame is gone, though the table does not say so */
    GO_FRAME_ALIGNED,    /* operand: on x86-64, the frame's size when the FP was set */
    GO_FRAME_SYSTEM_STACK,
    GO_FRAME_BEFORE_MORESTACK,
    GO_FRAME_MORESTACK,
    GO_FRAME_C_CALL,        /* operand: where the goroutine's depth is stored */
    GO_FRAME_DIRECT_C_CALL, /* operand: where the stack pointer is stored */
    GO_FRAME_CALLBACK,      /* operand: where the previous callback's stack pointer is stored */
    GO_FRAME_CALLBACK_EDGE, /* the same */
    GO_FRAME_FROM_C,        /* operand: on arm64, where the FP and link register are stored */
};

/* Holds from `start` to the next mark's. */
struct go_mark {
    uint64_t start;
    enum go_frame frame;
    int32_t operand;
};

enum {
    GO_MAX_MARKS = 8
};

struct go_plan {
    struct go_mark marks[GO_MAX_MARKS]; /* the first is at the function's entry */
    unsigned count;
};

void go_plan_function(struct go_table *table, const struct go_function *function,
                      struct go_plan *plan);
