/*
 * Frames of code that a runtime generated. user/runtimes/generated/generator.h has the whole idea.
 */
#pragma once

#include "types.h"

/* What these mean is the runtime's business, but equal frames of one process have equal names. */
struct generated_frame {
    __u64 place;    /* where to read about it, in at most 56 bits; 0 for no frame */
    __u64 identity; /* differs when something else has taken that place */
    __u64 position;
};

/* In a place: the frame counts only if the naming of the one before it asks for that. */
#define GENERATED_IS_OPTIONAL (1ULL << 55)

/* Among a sample's frames it takes three words, and the first has a top byte that no address has.
 */
#define GENERATED_FRAME_WORDS 3
#define GENERATED_TAG_SHIFT 56
#define FIRST_GENERATED_TAG 0x40
#define GENERATED_TAG(runtime) ((__u64)(FIRST_GENERATED_TAG + (runtime)) << GENERATED_TAG_SHIFT)
#define GENERATED_PLACE(word) ((word) & ((1ULL << GENERATED_TAG_SHIFT) - 1))
