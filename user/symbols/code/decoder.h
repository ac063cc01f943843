/* Decodes x86-64 and arm64 instructions, on either kind of machine, through Capstone. */
#pragma once

#include "base/cursor.h"
#include "symbols/code/machine_code.h"

struct decoded_instruction {
    uint32_t size; /* at least 1 */
    enum instruction_flow flow;
    uint64_t target; /* where it jumps or calls, if it says so itself; or 0 */
    char text[200];  /* what cannot be decoded is spelled as data */
};

struct decoder;

/* `machine` is the ELF header's. NULL for any other. */
struct decoder *decoder_create(uint16_t machine);
void decoder_destroy(struct decoder **decoder);

/* `bytes` is not empty. */
void decoder_read(struct decoder *decoder, struct span bytes, uint64_t address,
                  struct decoded_instruction *instruction);
