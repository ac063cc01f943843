/*
 * Puts the frames of an address into a profile as one location, and strings locations into stacks.
 * Both steps leave out hidden frames, whose fate can depend on the frame that they called. And
 * both join what GCC has split (`parse.part.0`), which would look as if it had called itself.
 */
#pragma once

#include "profile/profile.h"
#include "symbols/frame.h"

#define NO_LOCATION UINT32_MAX

/* What one frame of a recording has become in the profile. */
struct frame_location {
    uint32_t location;          /* NO_LOCATION if every frame is hidden */
    uint32_t revealed_location; /* to use when the callee reveals its caller */
    bool reveals_caller;
    bool is_named;
    bool is_part;
};

/* All zeroes is an empty one. */
struct location_stack {
    u32_vector locations;
    bool reveals_next;
    bool is_in_part;
    bool has_spare;
    uint32_t spare; /* the innermost hidden one, for a stack that has no others */
};

struct frame_location location_of_frames(struct profile *profile, uint32_t mapping,
                                         uint64_t address, const symbol_frames *frames,
                                         bool is_named);

/* For a function of which only a name is known. pprof will leave that name as it is. */
struct frame_location location_of_name(struct profile *profile, uint32_t mapping, uint64_t address,
                                       const char *name, bool is_named);

static inline struct frame_location location_as_it_is(uint32_t location, bool is_named)
{
    return (struct frame_location){location, location, .is_named = is_named};
}

/* From the leaf to the root. */
void location_stack_add(struct location_stack *stack, struct profile *profile,
                        struct frame_location located);
/* Returns the stack's ID, and leaves the stack empty. */
uint32_t location_stack_finish(struct location_stack *stack, struct profile *profile);
