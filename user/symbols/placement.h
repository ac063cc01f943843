/*
 * Puts the frames of an address into a profile as one location, and strings locations into stacks.
 * Both steps leave out hidden frames, whose fate can depend on the frame that they called.
 */
#pragma once

#include "profile/profile.h"
#include "symbols/frame.h"

#define NO_LOCATION UINT32_MAX

struct placement {
    uint32_t location;          /* NO_LOCATION if every frame is hidden */
    uint32_t revealed_location; /* to use when the callee reveals its caller */
    bool reveals_caller;
    bool is_named;
};

/* All zeroes is an empty one. */
struct stack_builder {
    u32_vector locations;
    bool reveals_next;
};

struct placement place_frames(struct profile *profile, uint32_t mapping, uint64_t address,
                              const symbol_frames *frames, bool is_named);

/* For a function of which only a name is known. pprof will leave that name as it is. */
struct placement place_name(struct profile *profile, uint32_t mapping, uint64_t address,
                            const char *name, bool is_named);

static inline struct placement place_location(uint32_t location, bool is_named)
{
    return (struct placement){location, location, .is_named = is_named};
}

/* From the leaf to the root. */
void stack_builder_add(struct stack_builder *builder, struct placement placement);
/* Returns the stack's ID, and leaves the builder empty. */
uint32_t stack_builder_finish(struct stack_builder *builder, struct profile *profile);
