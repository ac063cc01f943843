/* Writes the message of machine_code.h from a binary. It is for the worker that names. */
#pragma once

#include "symbols/code/machine_code.h"
#include "symbols/worker/file_symbols.h"

/* Leaves out a function whose bounds are not known, or that is too large. */
void describe_code(const struct binary *binary, struct file_symbols *symbols,
                   enum code_detail detail, const u64_vector *offsets, byte_vector *message);
