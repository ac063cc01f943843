/*
 * A binary's instructions and where they come from in the source, as the process that parses the
 * binary tells them to the one that shows them. The message is varints and strings:
 *
 *     for each offset asked about, its address; then instructions to the end, each with
 *     address, size, flow, target, text, target's name, count of frames, and for each frame its
 *     name, symbol, file, line, start line and discriminator.
 */
#pragma once

#include "base/cursor.h"
#include "base/interner.h"

enum code_detail {
    CODE_PLACES,    /* an instruction with only its frames, for each offset */
    CODE_FUNCTIONS, /* all the instructions of the functions that the offsets lie in */
};

enum instruction_flow {
    FLOW_ONWARD,
    FLOW_JUMP,
    FLOW_CALL,
};

struct code_frame {
    const char *name;
    const char *symbol;
    const char *file;
    uint32_t line;
    uint32_t start_line;
    uint32_t discriminator;
};

struct instruction {
    uint64_t address;
    uint32_t size;
    enum instruction_flow flow;
    uint64_t target; /* 0 if it has none, or takes it from a register or from memory */
    const char *text;
    const char *target_name; /* "" within the function */
    uint32_t first_frame;    /* innermost first; there is at least one */
    uint32_t frame_count;
};

/* Addresses are the ELF file's own. Text is raw bytes, never NULL. */
struct machine_code {
    struct interner texts;
    u64_vector addresses;                    /* of the offsets asked about; 0 outside the code */
    VECTOR(struct instruction) instructions; /* by address, and never overlapping */
    VECTOR(struct code_frame) frames;
};

/* `code` is all zeroes. The message is not trusted: -EBADMSG. */
int machine_code_parse(struct span message, size_t offset_count, struct machine_code *code);
void machine_code_deinit(struct machine_code *code);

/* The one that covers the address, or NULL. */
const struct instruction *machine_code_find(const struct machine_code *code, uint64_t address);

static inline const struct code_frame *instruction_frames(const struct machine_code *code,
                                                          const struct instruction *instruction)
{
    return &code->frames.items[instruction->first_frame];
}
