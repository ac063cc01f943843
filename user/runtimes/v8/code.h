/* The code that V8 has compiled into its heap, and which functions each place in it is running. */
#pragma once

#include "runtimes/v8/engine.h"

enum v8_code_kind {
    V8_STUB_CODE,
    V8_REGEXP_CODE,
    V8_SPARKPLUG_CODE,
    V8_MAGLEV_CODE,
    V8_TURBOFAN_CODE,
};

struct v8_code {
    uint64_t object;
    uint64_t start;
    uint64_t size;
    enum v8_code_kind kind;
};

/* Searches up to `reach` bytes back from an address, for the header of code that covers it. */
bool v8_find_code(const struct v8_engine *engine, uint64_t address, uint64_t reach,
                  struct v8_code *code);

/* The shared record of the function that was optimized, or 0 if the code does not say. */
uint64_t v8_optimized_function(const struct v8_engine *engine, const struct v8_code *code);

/* Each of these appends calls, innermost first, and returns whether it could. */

/* `offset` is as a frame has it. */
bool v8_add_interpreted_call(struct v8_engine *engine, uint64_t shared, uint32_t offset,
                             symbol_frames *calls);
/* Likewise, of a frame that a handler is working for. `running` is as a leaf has it, or 0. */
bool v8_add_handled_call(struct v8_engine *engine, uint64_t shared, struct v8_handled handled,
                         uint32_t running, uint32_t saved, symbol_frames *calls);
/* Fails if the code is not that function's. */
bool v8_add_baseline_call(struct v8_engine *engine, const struct v8_code *code, uint64_t shared,
                          uint64_t address, symbol_frames *calls);
bool v8_add_optimized_calls(struct v8_engine *engine, const struct v8_code *code, uint64_t shared,
                            uint64_t address, bool is_leaf, symbol_frames *calls);

/* Whether baseline code has yet to come to its first bytecode. */
bool v8_is_in_baseline_prologue(const struct v8_engine *engine, const struct v8_code *code,
                                uint64_t address);
