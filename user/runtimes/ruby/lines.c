#include "runtimes/ruby/lines.h"

#include "bpf/runtimes/ruby/objects.h"

enum {
    BITS_IN_A_RANK = 7,
    BLOCK_RANKS_SIZE = 16, /* they only repeat what the bits say */
};

static void add(line_starts *lines, uint32_t position, uint32_t line)
{
    if (!lines->count || lines->items[lines->count - 1].line != line)
        vector_push(lines, {position, line});
}

/* A line may be negative, since eval takes any. Past the last entry there is none. */
static uint32_t line_of_entry(struct span entries, uint64_t count)
{
    struct cursor entry =
        cursor_at(entries, count ? (count - 1) * RUBY_LINE_ENTRY_SIZE : entries.size);
    uint32_t line = cursor_u32(&entry);
    return line <= INT32_MAX ? line : 0;
}

void ruby_decode_lines(struct span entries, struct span index, uint32_t positions,
                       line_starts *lines)
{
    if (entries.size == RUBY_LINE_ENTRY_SIZE && positions) {
        add(lines, 0, line_of_entry(entries, 1));
        add(lines, positions, 0);
        return;
    }
    struct cursor cursor = cursor_at(index, 0);
    uint64_t word = 0;
    uint64_t rank = 0; /* how many entries start at or before the position */
    uint32_t position = 0;
    for (; position < positions; position++) {
        if (position < RUBY_RANKED_POSITIONS) {
            word = position % RUBY_RANKS_IN_A_WORD ? word >> BITS_IN_A_RANK : cursor_u64(&cursor);
            rank = word % (1 << BITS_IN_A_RANK);
        } else {
            uint32_t bit = position - RUBY_RANKED_POSITIONS;
            if (bit % RUBY_POSITIONS_IN_A_BLOCK == 0)
                cursor_bytes(&cursor, BLOCK_RANKS_SIZE);
            word = bit % 64 ? word >> 1 : cursor_u64(&cursor);
            rank += word & 1;
        }
        if (cursor.failed)
            break;
        add(lines, position, line_of_entry(entries, rank));
    }
    add(lines, position, 0);
}
