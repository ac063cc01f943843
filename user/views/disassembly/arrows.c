#include "views/disassembly/arrows.h"

#include <sys/param.h>

enum {
    HEAD = MOST_ARROW_LANES + 1, /* the column next to the instruction */
    LONGEST_ARROW = 400,
};

struct jump {
    size_t from;
    size_t to;
};

static size_t length_of(const struct jump *jump)
{
    return MAX(jump->from, jump->to) - MIN(jump->from, jump->to);
}

static int compare_jumps(const void *first, const void *second)
{
    const struct jump *left = first;
    const struct jump *right = second;
    return COMPARE(length_of(left), length_of(right)) ?: COMPARE(left->from, right->from);
}

static bool is_free(const struct arrow_row *rows, const struct jump *jump, int column)
{
    for (size_t row = MIN(jump->from, jump->to); row <= MAX(jump->from, jump->to); row++)
        if (!strchr(" -", rows[row].text[column]))
            return false;
    return true;
}

static void draw_end(struct arrow_row *row, int column, char corner, char head)
{
    row->text[column] = corner;
    while (++column < HEAD)
        if (row->text[column] == ' ')
            row->text[column] = '-';
    if (row->text[HEAD] != '>')
        row->text[HEAD] = head;
}

/* Returns the column that it took, or HEAD for none. */
static int draw_jump(struct arrow_row *rows, const struct jump *jump)
{
    int column = MOST_ARROW_LANES - 1;
    while (column >= 0 && !is_free(rows, jump, column))
        column--;
    if (column < 0)
        return HEAD;
    for (size_t row = MIN(jump->from, jump->to); row <= MAX(jump->from, jump->to); row++)
        rows[row].text[column] = '|';
    draw_end(&rows[jump->from], column, jump->from < jump->to ? ',' : '`', '-');
    draw_end(&rows[jump->to], column, jump->from < jump->to ? '`' : ',', '>');
    return column;
}

struct arrow_row *arrows_draw(const struct machine_code *code)
{
    const struct instruction *first = code->instructions.items;
    AUTO_VECTOR VECTOR(struct jump) jumps = {0};
    vector_for_each(instruction, &code->instructions) {
        const struct instruction *target =
            instruction->flow == FLOW_JUMP ? machine_code_find(code, instruction->target) : NULL;
        if (target && labs(target - instruction) <= LONGEST_ARROW)
            vector_push(&jumps, (struct jump){instruction - first, target - first});
    }
    vector_sort(&jumps, compare_jumps);

    struct arrow_row *rows = must_calloc(code->instructions.count, sizeof(*rows));
    for (size_t i = 0; i < code->instructions.count; i++)
        memset(rows[i].text, ' ', HEAD + 1);
    int leftmost = HEAD + 1;
    vector_for_each(jump, &jumps) {
        int column = draw_jump(rows, jump);
        leftmost = MIN(leftmost, column);
    }
    for (size_t i = 0; i < code->instructions.count; i++)
        memmove(rows[i].text, rows[i].text + leftmost, sizeof(rows[i].text) - leftmost);
    return rows;
}
