#include "views/folded.h"

#include "base/text.h"
#include "views/amount.h"
#include "views/frames.h"

struct folded_line {
    const char *stack;
    struct weight weight;
};

typedef VECTOR(char) line_buffer;

/* The format has no escapes, so whatever a reader would take for structure is replaced. */
static void append_name(line_buffer *line, const char *name, bool is_group)
{
    size_t start = line->count;
    vector_append(line, name, strlen(name) + 1);
    line->count--;
    char *text = text_make_printable(line->items + start);
    char *last_space = strrchr(text, ' ');
    /* "worker 7" as a leaf would read as the first count of a differential line. */
    if (last_space && strspn(last_space + 1, "0123456789.") == strlen(last_space + 1))
        *last_space = '_';
    if (*text == ' ' || *text == '#')
        *text = '_';
    for (; *text; text++)
        if (*text == ';' || (*text == ' ' && is_group))
            *text = *text == ';' ? ':' : '_';
}

static void spell_stack(const struct frames *frames, const shown_stack *stack, line_buffer *line)
{
    line->count = 0;
    for (size_t i = stack->count; i-- > 0;) {
        const struct shown_frame *frame = &stack->items[i];
        const char *name = frames_name(frames, frame->function);
        append_name(line, name, frame->kind == FRAME_NOTE && *name != '[');
        if (frame->kind == FRAME_KERNEL || frame->kind == FRAME_JIT)
            vector_append(line, frame->kind == FRAME_KERNEL ? "_[k]" : "_[j]", strlen("_[k]"));
        if (i > 0)
            vector_push(line, ';');
    }
    if (!stack->count)
        append_name(line, "[unknown]", false);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct folded_line *)left)->stack,
                  ((const struct folded_line *)right)->stack);
}

int folded_write(const struct view *view, FILE *stream)
{
    const struct profile *profile = view->profile;
    CLEANUP(frames_deinit) struct frames frames;
    frames_init_for_view(&frames, view);
    AUTO_FREE struct weight *weights = view_weights_by_stack(view);
    CLEANUP(interner_deinit) struct interner spelled = {0};
    AUTO_VECTOR VECTOR(struct folded_line) lines = {0};
    AUTO_VECTOR shown_stack stack = {0};
    AUTO_VECTOR line_buffer text = {0};
    for (uint32_t id = 0; id < interner_count(&profile->stacks); id++) {
        if (weight_is_zero(weights[id]))
            continue;
        frames_expand(&frames, id, &stack);
        spell_stack(&frames, &stack, &text);
        uint32_t line = interner_add(&spelled, text.items, text.count);
        vector_resize(&lines, interner_count(&spelled));
        lines.items[line].stack = interner_data(&spelled, line);
        weight_add(&lines.items[line].weight, weights[id]);
    }
    vector_sort(&lines, compare_lines);
    vector_for_each(line, &lines) {
        fputs(line->stack, stream);
        if (view->has_base)
            fprintf(stream, " %s", amount_exact(view_unit(view), line->weight.base).text);
        fprintf(stream, " %s\n", amount_exact(view_unit(view), line->weight.value).text);
    }
    return 0;
}
