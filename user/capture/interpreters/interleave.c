#include "capture/interpreters/interleave.h"

/* A call of the loop that is only beginning or ending has no frames, and calls little. */
enum {
    REACH_OF_AN_IDLE_LOOP = 3
};

static size_t next_loop(const native_frames *native, size_t from)
{
    while (from < native->count && native->items[from].role != NATIVE_IN_LOOP)
        from++;
    return from;
}

/* The stack pointers need not rise all the way: a signal handler may have a stack of its own. */
static size_t frame_holding(const native_frames *native, size_t from, uint64_t address)
{
    for (size_t i = from; i + 1 < native->count; i++)
        if (native->items[i].role && native->items[i].sp <= address &&
            address < native->items[i + 1].sp)
            return i;
    return native->count;
}

/* Where to start looking for the first run's loop: past the innermost, if that has no frames. */
static size_t skip_idle_loop(const native_frames *native, const anchored_frames *interpreted,
                             bool are_both_whole)
{
    size_t innermost = next_loop(native, 0);
    long surplus = 0;
    vector_for_each(frame, native)
        surplus += frame->role == NATIVE_IN_LOOP;
    vector_for_each(frame, interpreted) {
        if (frame->anchor > ANCHOR_NEXT_LOOP)
            return innermost < REACH_OF_AN_IDLE_LOOP &&
                           frame_holding(native, 0, frame->anchor) > innermost &&
                           innermost + 1 < native->count
                       ? innermost + 1
                       : 0;
        surplus -= frame->anchor == ANCHOR_NEXT_LOOP;
    }
    return are_both_whole && surplus == 1 ? innermost + 1 : 0;
}

/* Where to start in the chain: past the innermost run, if its loop is yet to be called or has
 * ended. */
static size_t skip_idle_run(const native_frames *native, const anchored_frames *interpreted)
{
    long surplus = 0;
    size_t first_run = 0;
    vector_for_each(frame, interpreted) {
        if (frame->anchor > ANCHOR_NEXT_LOOP)
            return 0;
        first_run += !surplus;
        surplus += frame->anchor == ANCHOR_NEXT_LOOP;
    }
    vector_for_each(frame, native)
        surplus -= frame->role == NATIVE_IN_LOOP;
    return surplus == 1 ? first_run : 0;
}

/* Where frames that no loop runs belong: under the interpreter's outermost, short of the root. */
static size_t outermost_of_interpreter(const native_frames *native, size_t from)
{
    size_t outermost = from;
    for (size_t i = from; i + 1 < native->count; i++)
        if (native->items[i].role)
            outermost = i;
    return outermost;
}

static size_t add_native(const native_frames *native, size_t from, size_t end, u32_vector *merged)
{
    for (; from < end; from++)
        if (native->items[from].id != NO_FRAME)
            vector_push(merged, native->items[from].id);
    return from;
}

static size_t add_interpreted(const anchored_frames *interpreted, size_t from, size_t end,
                              u32_vector *merged)
{
    for (; from < end; from++)
        if (interpreted->items[from].id != NO_FRAME)
            vector_push(merged, interpreted->items[from].id);
    return from;
}

enum stack_end interleave(const native_frames *native, enum stack_end native_end,
                          const anchored_frames *interpreted, enum chain_outcome outcome,
                          uint32_t gap, u32_vector *merged)
{
    bool are_both_whole = native_end == STACK_WHOLE && outcome == CHAIN_WHOLE;
    enum stack_end cut = outcome == CHAIN_TOO_DEEP ? STACK_TOO_DEEP : STACK_CHAIN_BROKEN;
    size_t at = add_native(native, 0, skip_idle_loop(native, interpreted, are_both_whole), merged);
    size_t first = are_both_whole ? skip_idle_run(native, interpreted) : 0;
    while (first < interpreted->count) {
        size_t last = first;
        while (last + 1 < interpreted->count && !interpreted->items[last].anchor)
            last++;
        uint64_t anchor = interpreted->items[last].anchor;
        size_t loop = next_loop(native, at);
        if (!anchor && are_both_whole && loop == native->count) {
            at = add_native(native, at, outermost_of_interpreter(native, at), merged);
            add_interpreted(interpreted, first, last + 1, merged);
            break;
        }
        size_t owner = anchor > ANCHOR_NEXT_LOOP ? frame_holding(native, at, anchor) : loop;
        if (owner == native->count && native_end != STACK_WHOLE && loop + 1 >= native->count) {
            add_native(native, at, native->count, merged);
            vector_push(merged, gap);
            add_interpreted(interpreted, first, interpreted->count, merged);
            return native_end;
        }
        if (owner == native->count || loop < owner) {
            add_native(native, at, loop, merged);
            return STACK_CHAIN_BROKEN;
        }
        add_native(native, at, owner, merged);
        first = add_interpreted(interpreted, first, last + 1, merged);
        if (!anchor)
            return cut;
        at = add_native(native, owner, owner + 1, merged);
    }
    size_t unclaimed = next_loop(native, at);
    add_native(native, at, unclaimed, merged);
    return unclaimed < native->count || outcome != CHAIN_WHOLE ? cut : native_end;
}
