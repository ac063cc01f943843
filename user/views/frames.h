/*
 * A profile's stacks as the views show them: inlined calls spelled out, and every frame named.
 * Frames of one name are one function, but for homonyms (profile/homonyms.h). The kernel's are
 * always kept apart, since libc has a futex_wait and a sigsuspend of its own.
 *
 * In a view of another grain, a "function" is a line, a file or a binary, and is named as one.
 */
#pragma once

#include "profile/frame_kind.h"
#include "profile/pattern.h"
#include "views/view.h"

struct shown_frame {
    uint32_t function; /* see frames_function and frames_name */
    uint32_t file;     /* a string of the profile */
    uint32_t line;
    uint32_t start_line;
    enum frame_kind kind;
    const char *binary;
};

struct shown_function {
    enum frame_kind kind;  /* inlined only if it always is */
    bool is_kernel;        /* inlined or not */
    const char *binary;    /* the mapped file's base name, "[java:C1+C2]", "(several)" or "" */
    bool needs_binary;     /* a function of another program has the very same name */
    uint32_t plain_length; /* of its name, without a homonym's suffix or a line's place */
    uint32_t file;         /* where it starts, or 0 */
    uint32_t line;
    struct frame_tier tiers; /* if it has several */
};

typedef VECTOR(struct shown_frame) shown_stack;

struct frames {
    const struct profile *profile;
    bool hides_kernel; /* a stack then ends in the user code that entered the kernel, if any did */
    enum view_grain grain;
    struct interner names;
    byte_vector key;          /* for looking one of those up */
    struct interner binaries; /* those that list tiers */
    VECTOR(struct shown_function) functions;
    shown_stack of_locations;
    VECTOR(size_t) location_starts;
};

/* These borrow the profile, which must not gain locations meanwhile. */
void frames_init_for_view(struct frames *frames, const struct view *view);
/* With plain names: homonyms are one function. */
void frames_init(struct frames *frames, const struct profile *profile);
void frames_deinit(struct frames *frames);

/* Replaces `stack` with the frames of a stack, leaf first. */
void frames_expand(const struct frames *frames, uint32_t stack_id, shown_stack *stack);

/* A place in a stack, for going through many stacks side by side. It hides no kernel frames. */
struct frame_walk {
    const uint32_t *locations;
    uint32_t locations_left;
    uint32_t frames_left; /* of the location that it is in */
};

struct frame_walk frames_begin_walk(const struct frames *frames, uint32_t stack_id);
/* The next frame from the root, or NULL past the leaf. */
const struct shown_frame *frames_walk_inward(const struct frames *frames, struct frame_walk *walk);

bool frames_match(const struct frames *frames, uint32_t function, const struct pattern *pattern);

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
