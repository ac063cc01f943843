/* Decodes what V8 13 and 14 keep for deoptimizing: the interpreted frames that one stands for. */
#pragma once

#include "base/cursor.h"

enum {
    V8_DEEPEST_INLINING = 64,
};

struct v8_translated_frame {
    int32_t bytecode;
    int32_t literal; /* the index of the function's shared record */
};

/* For the translation that starts at `offset`, outermost first. Returns how many, or 0. */
size_t v8_translate(struct span translations, uint64_t offset,
                    struct v8_translated_frame frames[V8_DEEPEST_INLINING]);
