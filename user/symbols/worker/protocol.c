#include "symbols/worker/protocol.h"

struct frame_numbers {
    uint32_t line;
    uint32_t column;
    uint32_t start_line;
    uint8_t is_hidden;
    uint8_t reveals_caller;
    uint16_t is_part;
};

void symbol_frame_put(const struct symbol_frame *frame, struct message *message)
{
    struct frame_numbers numbers = {frame->line,      frame->column,         frame->start_line,
                                    frame->is_hidden, frame->reveals_caller, frame->is_part};
    message_put(message, &numbers);
    message_put_text(message, frame->name);
    message_put_text(message, frame->system_name);
    message_put_text(message, frame->file);
}

struct symbol_frame symbol_frame_take(struct cursor *message)
{
    struct frame_numbers numbers;
    cursor_copy(message, &numbers, sizeof(numbers));
    struct symbol_frame frame = {.line = numbers.line,
                                 .column = numbers.column,
                                 .start_line = numbers.start_line,
                                 .is_hidden = numbers.is_hidden != 0,
                                 .reveals_caller = numbers.reveals_caller != 0,
                                 .is_part = numbers.is_part != 0};
    frame.name = cursor_string(message);
    frame.system_name = cursor_string(message);
    frame.file = cursor_string(message);
    return frame;
}
