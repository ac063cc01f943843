/*
 * A profile's stacks as the views show them: inlined calls spelled out, and every frame named.
 * Frames of one name are one function, as in pprof, whatever their file, process or address.
 * Only the kernel's are kept apart, since libc has a futex_wait and a sigsuspend of its own.
 */
#pragma once

#include "profile/frame_kind.h"

struct shown_frame {
    uint32_t function; /* see frames_function and frames_name */
    uint32_t file;     /* a string of the profile */
    uint32_t line;
    uint32_t start_line;
    enum frame_kind kind;
    const char *binary;
};

struct shown_function {
    enum frame_kind kind; /* inlined only if it always is */
    bool is_kernel;       /* inlined or not */
    const char *binary;   /* the mapped file's base name, "(several)" or "" */
};

typedef VECTOR(struct shown_frame) shown_stack;

struct frames {
    const struct profile *profile;
    bool hides_kernel; /* a stack then ends in the user code that entered the kernel, if any did */
    struct interner names;
    VECTOR(struct shown_function) functions;
    shown_stack of_locations;
    VECTOR(size_t) location_starts;
};

/* Borrows the profile, which must not gain locations meanwhile. */
void frames_init(struct frames *frames, const struct profile *profile);
void frames_deinit(struct frames *frames);

/* Replaces `stack` with the frames of a stack, leaf first. */
void frames_expand(const struct frames *frames, uint32_t stack_id, shown_stack *stack);

/* How many frames at the leaf's end are the kernel's, with what was inlined into them. */
size_t frames_in_kernel(const shown_stack *stack);

static inline uint32_t frames_function_count(const struct frames *frames)
{
    return frames->functions.count;
}

static inline const struct shown_function *frames_function(const struct frames *frames,
                                                           uint32_t function)
{
    return &frames->functions.items[function];
}

/* Raw bytes from the profile; never empty. */
static inline const char *frames_name(const struct frames *frames, uint32_t function)
{
    return interner_data(&frames->names, function);
}
