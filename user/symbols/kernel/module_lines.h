/*
 * Lines and inlined frames for kernel modules, from their debug files. The kernel places each
 * section where it likes, so an address is found in the file by its function and its offset in
 * that.
 */
#pragma once

#include "base/table.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/symbolizer.h"

/* All zeroes is a new one. It holds for as long as the same modules are loaded. */
struct module_lines {
    struct table files;  /* by a hash of the module's name; NULL if it has none */
    struct table biases; /* by where a function starts; 0 if the file does not have it */
};

void module_lines_deinit(struct module_lines *lines);

/* NULL unless the module has a debug file. */
struct target_file *module_lines_file(struct module_lines *lines, struct symbolizer *symbolizer,
                                      const char *module);

/* Replaces `frames`, as symbolizer_frames does. */
bool module_lines_find(struct module_lines *lines, struct symbolizer *symbolizer,
                       const struct kallsyms_function *function, uint64_t address,
                       symbol_frames *frames);
