/* CPython's tables of lines. The input is a minor release, a first line, and the table. */
#include "runtimes/python/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_at((struct span){data, size}, 0);
    unsigned minor = cursor_u8(&input);
    uint32_t first_line = cursor_u32(&input);
    if (input.failed)
        return 0;
    struct span table = {data + input.position, cursor_remaining(&input)};
    AUTO_VECTOR line_starts lines = {0};
    python_decode_lines(minor, table, first_line, &lines);
    if (lines.count > table.size + 1)
        abort();
    /* A line is looked up by binary search. */
    for (size_t i = 0; i < lines.count; i++)
        if (lines.items[i].line > INT32_MAX ||
            (i && lines.items[i].position <= lines.items[i - 1].position))
            abort();
    return 0;
}
