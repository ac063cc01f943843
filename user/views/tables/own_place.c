#include "views/tables/own_place.h"

#include <sys/param.h>

#include "base/text.h"
#include "runtimes/library.h"
#include "runtimes/native_library.h"

enum {
    KERNEL_ENTRY_FRAMES = 3
};

bool is_system_library(const struct frames *frames, const struct shown_frame *frame)
{
    return starts_with_any(frame->binary, PREFIXES("libc.", "libc-", "libpthread", "ld-musl",
                                                   "libstdc++", "[vdso]")) ||
           library_has_compiled_function(frames_name(frames, frame->function));
}

/* A language's own library of locks, queues and sockets, or a stub, which has no line. */
static bool is_script_library(const struct frames *frames, const struct shown_frame *frame)
{
    return !frame->line ||
           library_has_script_function(frames_name(frames, frame->function),
                                       profile_string(frames->profile, frame->file));
}

static bool is_script(const shown_stack *stack, size_t at, size_t end)
{
    return at < end && frame_kind_of_runtime(stack->items[at].binary) != FRAME_NATIVE;
}

size_t script_place(const struct frames *frames, const shown_stack *stack, size_t at, size_t end)
{
    size_t first = at;
    while (first < end && !is_script(stack, first, end) &&
           strcmp(stack->items[first].binary, stack->items[at].binary) == 0)
        first++;
    if (!is_script(stack, first, end))
        return at;
    size_t own = first;
    while (is_script(stack, own, end) && is_script_library(frames, &stack->items[own]))
        own++;
    return is_script(stack, own, end) ? own : first;
}

/* Whether the kernel's frames, which end at `end`, were entered by a page fault. */
static bool is_in_fault(const struct frames *frames, const shown_stack *stack, size_t first,
                        size_t end)
{
    for (size_t at = end; at-- > first && end - at <= KERNEL_ENTRY_FRAMES;)
        if (starts_with_any(frames_name(frames, stack->items[at].function),
                            PREFIXES("asm_exc_page_fault", "el0_da", "el0_ia")))
            return true;
    return false;
}

static bool is_in_library(const struct frames *frames, const shown_stack *stack, size_t first,
                          size_t at)
{
    return is_system_library(frames, &stack->items[at]) ||
           (at > first &&
            is_system_call_helper(frames_name(frames, stack->items[at - 1].function)));
}

size_t own_place(const struct frames *frames, const shown_stack *stack, size_t first, size_t end)
{
    while (end > first + 1 && stack->items[end - 1].kind == FRAME_NOTE)
        end--;
    size_t first_user =
        first + frames_in_kernel(&(shown_stack){stack->items + first, end - first, 0});
    /* What makes a system call is a library's, even when it is linked into the program. */
    size_t at = first_user + !is_in_fault(frames, stack, first, first_user);
    while (at < end && is_in_library(frames, stack, first, at))
        at++;
    /* A kernel thread, or a runtime's own. */
    if (at >= end)
        at = MIN(first_user + 1, end - 1);
    return script_place(frames, stack, at, end);
}
