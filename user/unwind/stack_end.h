/* Why a walk stopped. */
#pragma once

enum stack_end {
    STACK_GOES_ON,
    STACK_WAITS_FOR_FILE, /* it has not ended either: a worker has been asked */
    STACK_WHOLE,
    STACK_TOO_DEEP,
    STACK_NO_UNWIND_DATA,
    STACK_NO_FRAME_POINTER,
    STACK_BAD_RULE,
    STACK_NOT_CODE,
    STACK_SWITCHED,
    STACK_PAGE_ABSENT,
    STACK_PAST_COPY,
    STACK_RING_FULL,
    STACK_FILE_UNREADABLE,
    STACK_MAPPINGS_UNKNOWN,
    STACK_MAPPING_CHANGED,
    STACK_32_BIT,
    STACK_THREAD_WOKE,
    STACK_KERNEL_TOO_DEEP,
    STACK_IN_SIGNAL_WINDOW,
    STACK_FILE_STALLED,
    STACK_PARSER_FAILED,
    STACK_WAITED_TOO_LONG,
    STACK_TIME_UNPLACED,
    STACK_CODE_GONE,
    STACK_FRAME_IN_FLUX,
    STACK_END_COUNT,
};

/* The REASON of "[incomplete: REASON]". */
const char *stack_end_reason(enum stack_end end);
