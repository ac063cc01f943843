#include "runtimes/v8/translations.h"

#include "base/memory.h"

enum {
    LAST_INTERPRETED_FRAME = 1,
    LAST_JAVASCRIPT_FRAME = 3,
    BEGIN = 14,
    BEGIN_WITH_FEEDBACK = 15,
    REPEAT = 44, /* a higher opcode repeats too, and has the count in itself */
    MOST_STEPS = 16384,
};

static const uint8_t operand_counts[REPEAT + 1] = {6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3,
                                                   3, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                                                   1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1};

struct step {
    uint8_t opcode;
    uint32_t operands[6];
    bool failed;
};

static struct step read_step(struct cursor *cursor)
{
    struct step step = {.opcode = cursor_u8(cursor)};
    if (step.opcode > REPEAT)
        return (struct step){REPEAT, {step.opcode - ARRAY_COUNT(operand_counts)}, false};
    for (size_t i = 0; i < operand_counts[step.opcode]; i++)
        step.operands[i] = cursor_uleb(cursor);
    step.failed = cursor->failed;
    return step;
}

static bool is_begin(struct step step)
{
    return step.opcode == BEGIN || step.opcode == BEGIN_WITH_FEEDBACK;
}

static int32_t as_signed(uint32_t operand)
{
    return operand & 1 ? -(int32_t)(operand >> 1) : (int32_t)(operand >> 1);
}

size_t v8_translate(struct span translations, uint64_t offset,
                    struct v8_translated_frame frames[V8_DEEPEST_INLINING])
{
    struct cursor own = cursor_at(translations, offset);
    struct step begin = read_step(&own);
    if (begin.failed || !is_begin(begin))
        return 0;
    /* What is repeated is the step at the same place in an earlier translation. */
    struct cursor earlier = cursor_at(translations, offset - begin.operands[0]);
    read_step(&earlier);
    size_t count = 0;
    uint32_t repeats = 0;
    for (uint32_t left = as_signed(begin.operands[2]), steps = 0; left; steps++) {
        struct step step = read_step(&earlier);
        struct step written = repeats ? step : read_step(&own);
        if (!repeats && written.opcode == REPEAT)
            repeats = written.operands[0];
        if (repeats)
            repeats--;
        else
            step = written;
        if (step.failed || step.opcode == REPEAT || is_begin(step) || steps == MOST_STEPS ||
            count == V8_DEEPEST_INLINING)
            return 0;
        left -= step.opcode <= LAST_JAVASCRIPT_FRAME;
        if (step.opcode <= LAST_INTERPRETED_FRAME)
            frames[count++] = (struct v8_translated_frame){as_signed(step.operands[0]),
                                                           as_signed(step.operands[1])};
    }
    return count;
}
