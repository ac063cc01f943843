/* The input is a message about machine code, and also stands in for the code itself. */
#include <elf.h>

#include "symbols/code/decoder.h"
#include "views/disassembly/arrows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void decode(uint16_t machine, struct span bytes)
{
    CLEANUP(decoder_destroy) struct decoder *decoder = decoder_create(machine);
    struct decoded_instruction instruction;
    for (size_t at = 0; at < bytes.size; at += instruction.size) {
        decoder_read(decoder, span_from(bytes, at), at, &instruction);
        if (!instruction.size || instruction.size > bytes.size - at)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = {data, size};
    decode(EM_X86_64, bytes);
    decode(EM_AARCH64, bytes);
    CLEANUP(machine_code_deinit) struct machine_code code = {0};
    if (machine_code_parse(bytes, 1, &code) < 0)
        return 0;
    vector_for_each(instruction, &code.instructions)
        if (machine_code_find(&code, instruction->address) != instruction ||
            !instruction_frames(&code, instruction)[instruction->frame_count - 1].file)
            abort();
    free(arrows_draw(&code));
    return 0;
}
