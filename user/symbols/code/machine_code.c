#include "symbols/code/machine_code.h"

#include <errno.h>

static const char *read_text(struct machine_code *code, struct cursor *cursor)
{
    return interner_data(&code->texts, interner_add_text(&code->texts, cursor_string(cursor)));
}

static void read_frame(struct machine_code *code, struct cursor *cursor)
{
    struct code_frame frame;
    frame.name = read_text(code, cursor);
    frame.symbol = read_text(code, cursor);
    frame.file = read_text(code, cursor);
    frame.line = cursor_uleb(cursor);
    frame.start_line = cursor_uleb(cursor);
    frame.discriminator = cursor_uleb(cursor);
    vector_push(&code->frames, frame);
}

/* Returns where it ends. */
static uint64_t read_instruction(struct machine_code *code, struct cursor *cursor, uint64_t lowest)
{
    struct instruction instruction = {.first_frame = code->frames.count};
    instruction.address = cursor_uleb(cursor);
    instruction.size = cursor_uleb(cursor);
    uint64_t flow = cursor_uleb(cursor);
    instruction.flow = flow <= FLOW_CALL ? flow : FLOW_ONWARD;
    instruction.target = cursor_uleb(cursor);
    instruction.text = read_text(code, cursor);
    instruction.target_name = read_text(code, cursor);
    instruction.frame_count = cursor_uleb(cursor);
    for (uint32_t i = 0; i < instruction.frame_count && !cursor->failed; i++)
        read_frame(code, cursor);
    uint64_t end = instruction.address + instruction.size;
    if (!instruction.frame_count || instruction.address < lowest || end <= instruction.address)
        cursor_fail(cursor);
    vector_push(&code->instructions, instruction);
    return end;
}

int machine_code_parse(struct span message, size_t offset_count, struct machine_code *code)
{
    struct cursor cursor = cursor_at(message, 0);
    for (size_t i = 0; i < offset_count; i++)
        vector_push(&code->addresses, cursor_uleb(&cursor));
    for (uint64_t end = 0; !cursor.failed && cursor_remaining(&cursor);)
        end = read_instruction(code, &cursor, end);
    if (!cursor.failed)
        return 0;
    machine_code_deinit(code);
    return -EBADMSG;
}

void machine_code_deinit(struct machine_code *code)
{
    interner_deinit(&code->texts);
    vector_deinit(&code->addresses);
    vector_deinit(&code->instructions);
    vector_deinit(&code->frames);
    *code = (struct machine_code){0};
}

const struct instruction *machine_code_find(const struct machine_code *code, uint64_t address)
{
    size_t count = vector_count_up_to(&code->instructions, address, address);
    const struct instruction *found = count ? &code->instructions.items[count - 1] : NULL;
    return found && address - found->address < found->size ? found : NULL;
}
