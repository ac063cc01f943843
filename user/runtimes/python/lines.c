#include "runtimes/python/lines.h"

/* How an entry of 3.11 and later goes on after its first byte. */
enum {
    ONE_LINE_FORM = 10, /* to 12, for lines 0 to 2 further on */
    NO_COLUMNS_FORM = 13,
    LONG_FORM = 14,
    NO_LINE_FORM = 15,
    NO_LINE_STEP = -128, /* in 3.10 */
};

static void add(line_starts *lines, uint32_t position, int64_t line)
{
    uint32_t shown = line > 0 && line <= INT32_MAX ? line : 0;
    if (lines->count && lines->items[lines->count - 1].position == position)
        lines->count--;
    if (!lines->count || lines->items[lines->count - 1].line != shown)
        vector_push(lines, {position, shown});
}

static void decode_3_9(struct cursor *table, int64_t line, line_starts *lines)
{
    add(lines, 0, line);
    for (uint32_t position = 0; cursor_remaining(table) >= 2;) {
        position += cursor_u8(table);
        line += (int8_t)cursor_u8(table);
        add(lines, position, line);
    }
}

static void decode_3_10(struct cursor *table, int64_t line, line_starts *lines)
{
    uint32_t position = 0;
    while (cursor_remaining(table) >= 2) {
        uint8_t length = cursor_u8(table);
        int8_t step = (int8_t)cursor_u8(table);
        line += step == NO_LINE_STEP ? 0 : step;
        add(lines, position, step == NO_LINE_STEP ? 0 : line);
        position += length;
    }
    add(lines, position, 0);
}

/* Six bits to a byte, the low ones first, and the sign in the lowest of all. */
static int64_t read_step(struct cursor *table)
{
    uint64_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; byte & 0x40 && shift < 36; shift += 6) {
        byte = cursor_u8(table);
        value |= (uint64_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

static void decode_3_11(struct cursor *table, int64_t line, line_starts *lines)
{
    uint32_t position = 0;
    while (cursor_remaining(table)) {
        uint8_t first = cursor_u8(table);
        /* Only an entry's first byte has the top bit, so columns need no decoding. */
        if (!(first & 0x80))
            continue;
        unsigned form = first >> 3 & 0xf;
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            line += read_step(table);
        else if (form >= ONE_LINE_FORM && form != NO_LINE_FORM)
            line += form - ONE_LINE_FORM;
        if (table->failed)
            break;
        add(lines, position, form == NO_LINE_FORM ? 0 : line);
        position += 2 * ((first & 7) + 1);
    }
    add(lines, position, 0);
}

void python_decode_lines(unsigned minor, struct span table, uint32_t first_line, line_starts *lines)
{
    struct cursor cursor = cursor_at(table, 0);
    (minor <= 9 ? decode_3_9 : minor == 10 ? decode_3_10 : decode_3_11)(&cursor, first_line, lines);
}
