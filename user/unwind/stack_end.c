#include "unwind/stack_end.h"

const char *stack_end_reason(enum stack_end end)
{
    static const char *const reasons[STACK_END_COUNT] = {
        [STACK_GOES_ON] = "",
        [STACK_WAITS_FOR_FILE] = "",
        [STACK_WHOLE] = "",
        [STACK_TOO_DEEP] = "deeper than 1024 frames",
        [STACK_NO_UNWIND_DATA] = "no unwind data",
        [STACK_NO_FRAME_POINTER] = "generated code without a frame pointer",
        [STACK_BAD_RULE] = "unusable unwind rule",
        [STACK_NOT_CODE] = "return address is not code",
        [STACK_SWITCHED] = "stack switch",
        [STACK_PAGE_ABSENT] = "stack page not in memory",
        [STACK_PAST_COPY] = "stack larger than the copy",
        [STACK_RING_FULL] = "no room to copy the stack",
        [STACK_FILE_UNREADABLE] = "mapped file could not be read",
        [STACK_MAPPINGS_UNKNOWN] = "mappings unknown",
        [STACK_MAPPING_CHANGED] = "mapping changed",
        [STACK_THREAD_WOKE] = "thread woke before its stack was read",
        [STACK_32_BIT] = "32-bit process",
        [STACK_KERNEL_TOO_DEEP] = "kernel stack too deep",
        [STACK_IN_SIGNAL_WINDOW] = "signal being delivered",
        [STACK_FILE_STALLED] = "file system does not answer",
        [STACK_PARSER_FAILED] = "unwind data could not be parsed",
        [STACK_WAITED_TOO_LONG] = "mapped file not read in time",
        [STACK_TIME_UNPLACED] = "time that could not be placed",
        [STACK_CODE_GONE] = "generated code gone before it was read",
        [STACK_FRAME_IN_FLUX] = "runtime was rearranging its frames",
        [STACK_CHAIN_NOT_READ] = "interpreted frames not read",
        [STACK_CHAIN_BROKEN] = "interpreted frames inconsistent",
        [STACK_FUNCTION_NOT_READ] = "interpreted function could not be read",
        [STACK_GOROUTINE_RAN] = "goroutine was running",
        [STACK_CUT_BY_RUNTIME] = "deeper than the runtime records",
        [STACK_IN_RETURN_PROBE] = "in a tracer's return probe",
        [STACK_NO_DESCRIPTORS] = "profiler had no descriptor for the file",
    };
    return reasons[end];
}
