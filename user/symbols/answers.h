/* The frames already worked out for addresses, by binary ID. It holds no binary open. */
#pragma once

#include "base/interner.h"
#include "base/table.h"
#include "symbols/demangle.h"
#include "symbols/frame.h"

/* All zeroes is an empty one. */
struct answers {
    struct interner keys;
    VECTOR(struct stored_answer) by_key;
    VECTOR(struct stored_frame) frames;
    struct interner strings;
    struct table demangled; /* string ID to string ID */
};

void answers_deinit(struct answers *answers);
size_t answers_memory(const struct answers *answers);

/* Replaces any earlier answer. Frames without a name get their demangled system name. */
void answers_put(struct answers *answers, uint64_t binary, uint64_t address,
                 const symbol_frames *frames, bool is_named, struct demangler *demangler);

bool answers_have(const struct answers *answers, uint64_t binary, uint64_t address);

/* Replaces `frames`, whose strings then live as long as the answers. Returns `is_named`. */
bool answers_get(const struct answers *answers, uint64_t binary, uint64_t address,
                 symbol_frames *frames);
