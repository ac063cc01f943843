/* The input is two bytes of offset, and then each kind of table, or a table and its bytecodes. */
#include <stdlib.h>

#include "runtimes/v8/tables.h"
#include "runtimes/v8/translations.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor cursor = cursor_at((struct span){data, size}, 0);
    uint16_t offset = cursor_u16(&cursor);
    struct span table = cursor_bytes(&cursor, cursor_remaining(&cursor));
    for (int is_recent = 0; is_recent <= 1; is_recent++) {
        struct v8_source_position position = v8_find_position(table, is_recent, offset);
        if (position.offset < V8_NOWHERE || position.inlining < V8_NOWHERE)
            abort();
        v8_find_safepoint(
            table, (struct v8_safepoint_format){is_recent ? 4 : 0, is_recent ? 16 : 8, is_recent},
            offset);
    }

    struct v8_translated_frame frames[V8_DEEPEST_INLINING];
    if (v8_translate(table, offset, frames) > V8_DEEPEST_INLINING)
        abort();

    struct v8_bytecode_sizes sizes;
    for (size_t i = 0; i < sizeof(sizes.by_width); i++)
        sizes.by_width[i / 256][i % 256] = i % 7;
    struct span bytecodes = span_from(table, table.size / 2);
    int64_t bytecode;
    if (v8_find_bytecode(span_slice(table, 0, table.size / 2), bytecodes, &sizes, offset,
                         &bytecode) &&
        (bytecode < V8_NOWHERE || bytecode >= (int64_t)bytecodes.size))
        abort();
    struct v8_handled handled = {size % 5, size % 7, size % 3, size % 2};
    bytecode = v8_find_handled(bytecodes, &sizes, handled, offset, offset / 2);
    if (bytecode < V8_NOWHERE || bytecode >= (int64_t)bytecodes.size)
        abort();
    return 0;
}
