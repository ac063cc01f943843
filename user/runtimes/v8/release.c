#include "runtimes/v8/release.h"

#include "base/memory.h"

#define SINCE_V8_13                                                                            \
    .closure_shared = 32, .shared_scope = 24, .shared_script = 40, .bytecode_positions = 24,   \
    .code_data = 8, .code_flags = 52, .code_size = 56, .literals_index = 3, .shared_index = 7, \
    .builtin_entry_size = 12, .safepoints_start = 4, .maglev_safepoints_header = 16,           \
    .has_known_translations = true, .scope_has_positions_first = true,                         \
    .scope_counts_module_variables_first = true

static const struct v8_release releases[] = {
    /* Node.js 18 */
    {10, 2, .closure_shared = 24, .shared_scope = 16, .shared_script = 32, .bytecode_positions = 32,
     .code_data = 16, .code_flags = 48, .code_size = 40, .regexp_kind = 3, .literals_index = 2,
     .shared_index = 6, .builtin_entry_size = 28},
    /* 20 */
    {11, 3, .closure_shared = 24, .shared_scope = 16, .shared_script = 32, .bytecode_positions = 32,
     .code_data = 16, .code_flags = 48, .code_size = 56, .regexp_kind = 3, .literals_index = 2,
     .shared_index = 6, .builtin_entry_size = 32, .maglev_safepoints_header = 16},
    /* 22 */
    {12, 4, .closure_shared = 32, .shared_scope = 16, .shared_script = 32, .bytecode_positions = 24,
     .code_data = 8, .code_flags = 48, .code_size = 52, .regexp_kind = 3, .literals_index = 2,
     .shared_index = 6, .builtin_entry_size = 12, .maglev_safepoints_header = 16,
     .scope_counts_module_variables_first = true},
    /* 24, 25 and 26 */
    {13, 6, SINCE_V8_13, .regexp_kind = 3},
    {14, 1, SINCE_V8_13, .regexp_kind = 3, .positions_have_flags = true},
    {14, 6, SINCE_V8_13, .regexp_kind = 4, .positions_have_flags = true},
};

const struct v8_release *v8_find_release(uint64_t major, uint64_t minor)
{
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++)
        if (releases[i].major == major && releases[i].minor == minor)
            return &releases[i];
    return NULL;
}
