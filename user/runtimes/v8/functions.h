/* JavaScript functions, each known by its shared record: their names, scripts and lines. */
#pragma once

#include "runtimes/v8/engine.h"

/* Call it only between frames: what the others give is valid until then. */
void v8_limit_functions(struct v8_engine *engine);
void v8_forget_functions(struct v8_engine *engine);

/* As the kernel computes it. */
uint32_t v8_identity_of(const struct v8_engine *engine, uint64_t shared);

/* The bytecodes that some data of a function leads to, or 0. */
uint64_t v8_bytecodes_in(const struct v8_engine *engine, uint64_t data);
uint64_t v8_bytecodes_of(const struct v8_engine *engine, uint64_t shared);

/* The number of the builtin that a function is, or V8_NOWHERE. */
int32_t v8_builtin_number_of(const struct v8_engine *engine, uint64_t shared);

/*
 * Appends a call at an offset in the function's script, which may be V8_NOWHERE.
 * Fails if there is no such function.
 */
bool v8_add_call(struct v8_engine *engine, uint64_t shared, int32_t offset, symbol_frames *calls);
