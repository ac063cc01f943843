#include "symbols/code/describe.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/param.h>

#include "profile/formats/protobuf.h"
#include "sandbox/channel.h"
#include "symbols/code/decoder.h"
#include "symbols/symbolizer.h"
#include "symbols/worker/demangle.h"

enum {
    LARGEST_FUNCTION = 512 << 10,
    LONGEST_TEXT = 1024,
    ROOM_FOR_AN_INSTRUCTION = 2 << 20,
};

struct describer {
    const struct binary *binary;
    struct file_symbols *symbols;
    byte_vector *message;
    symbol_frames frames;
    demangled_name name;
};

static void write_text(byte_vector *message, const char *text)
{
    vector_append(message, text, strnlen(text, LONGEST_TEXT));
    vector_push(message, '\0');
}

static uint64_t address_of(const struct binary *binary, uint64_t offset)
{
    vector_for_each(segment, &binary->segments)
        if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
            offset - segment->offset < segment->file_size)
            return offset - segment->offset + segment->address;
    return 0;
}

static const char *name_of(struct describer *describer, const struct symbol_frame *frame)
{
    return *frame->name ? frame->name : demangle(frame->system_name, describer->name);
}

static void write_target_name(struct describer *describer, uint64_t target)
{
    if (!target) {
        write_text(describer->message, "");
        return;
    }
    uint64_t start;
    uint64_t end;
    bool is_inside =
        file_symbols_function_at(describer->symbols, target, &start, &end) && start != target;
    bool is_named = file_symbols_lookup(describer->symbols, target, &describer->frames);
    const char *name = name_of(describer, &describer->frames.items[describer->frames.count - 1]);
    /* The unwind data takes a whole table of stubs for one function. */
    AUTO_FREE char *text = is_inside && is_named && !strstr(name, "@plt")
                               ? must_format("%s+0x%" PRIx64, name, target - start)
                               : must_strdup(name);
    write_text(describer->message, text);
}

static void write_instruction(struct describer *describer, uint64_t address,
                              const struct decoded_instruction *instruction, bool names_target)
{
    byte_vector *message = describer->message;
    if (message->count > MESSAGE_MAX_SIZE - ROOM_FOR_AN_INSTRUCTION)
        return;
    protobuf_varint(message, address);
    protobuf_varint(message, instruction->size);
    protobuf_varint(message, instruction->flow);
    protobuf_varint(message, instruction->target);
    write_text(message, instruction->text);
    write_target_name(describer, names_target ? instruction->target : 0);
    file_symbols_lookup(describer->symbols, address, &describer->frames);
    protobuf_varint(message, describer->frames.count);
    vector_for_each(frame, &describer->frames) {
        write_text(message, name_of(describer, frame));
        write_text(message, frame->system_name);
        write_text(message, frame->file);
        protobuf_varint(message, frame->line);
        protobuf_varint(message, frame->start_line);
        protobuf_varint(message, frame->discriminator);
    }
}

/* Returns where what it wrote ends, or `lowest` if it wrote nothing. */
static uint64_t write_function(struct describer *describer, struct decoder *decoder,
                               uint64_t inside, uint64_t lowest)
{
    uint64_t start;
    uint64_t end;
    if (!decoder || !file_symbols_function_at(describer->symbols, inside, &start, &end) ||
        start < lowest || end - start > LARGEST_FUNCTION)
        return lowest;
    struct span bytes = binary_bytes_at(describer->binary, start);
    bytes.size = MIN(bytes.size, end - start);
    struct decoded_instruction instruction;
    for (uint64_t at = 0; at < bytes.size; at += instruction.size) {
        decoder_read(decoder, span_from(bytes, at), start + at, &instruction);
        write_instruction(describer, start + at, &instruction,
                          instruction.flow == FLOW_CALL ||
                              instruction.target - start >= end - start);
    }
    return end;
}

void describe_code(const struct binary *binary, struct file_symbols *symbols,
                   enum code_detail detail, const u64_vector *offsets, byte_vector *message)
{
    struct describer describer = {binary, symbols, .message = message};
    AUTO_VECTOR u64_vector addresses = {0};
    for (size_t i = 0; i < offsets->count; i++) {
        vector_push(&addresses, address_of(binary, offsets->items[i]));
        protobuf_varint(message, addresses.items[i]);
    }
    file_symbols_begin_batch(symbols, &addresses);
    vector_sort(&addresses, compare_numbers);
    CLEANUP(decoder_destroy) struct decoder *decoder = decoder_create(binary->machine);
    uint64_t lowest = 1;
    vector_for_each(address, &addresses) {
        if (*address >= lowest && detail == CODE_FUNCTIONS) {
            lowest = write_function(&describer, decoder, *address, lowest);
        } else if (*address >= lowest && *address < UINT64_MAX) {
            write_instruction(&describer, *address, &(struct decoded_instruction){.size = 1},
                              false);
            lowest = *address + 1;
        }
    }
    vector_deinit(&describer.frames);
}
