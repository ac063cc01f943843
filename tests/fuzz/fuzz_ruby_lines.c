/* Ruby's tables of lines. The input is a sequence's length, the size of the entries, those, and
 * the index. */
#include "runtimes/ruby/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_at((struct span){data, size}, 0);
    uint32_t positions = cursor_u32(&input);
    struct span entries = cursor_bytes(&input, cursor_u16(&input));
    if (input.failed)
        return 0;
    struct span index = {data + input.position, cursor_remaining(&input)};
    AUTO_VECTOR line_starts lines = {0};
    ruby_decode_lines(entries, index, positions, &lines);
    if (lines.count > 8 * index.size + 2)
        abort();
    /* A line is looked up by binary search, and past the table there is none. */
    for (size_t i = 0; i < lines.count; i++)
        if (lines.items[i].line > INT32_MAX || lines.items[i].position > positions ||
            (i && lines.items[i].position <= lines.items[i - 1].position))
            abort();
    if (lines.items[lines.count - 1].line)
        abort();
    return 0;
}
