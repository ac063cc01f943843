/* What a source of symbols says about one address: its frames, innermost first. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

/* No string is NULL. They stay valid until the next look-up in the same source. */
struct symbol_frame {
    const char *name;
    const char *system_name;
    const char *file;
    uint32_t line;
    uint32_t column;
    uint32_t start_line;
    uint32_t discriminator;
    bool is_hidden;      /* left out of stacks, as Go does with its wrappers... */
    bool reveals_caller; /* ...unless the frame that it called has this set */
    bool is_part;        /* of the function that it is inlined into, which GCC had split */
};

typedef VECTOR(struct symbol_frame) symbol_frames;

/* "libfoo.so+0x1a2b0", for the caller to free. */
char *offset_name(const char *path, uint64_t offset);
