/*
 * Reads a page that the target has mapped but never used, such as one of a library's constants.
 * That may wait on a file system, so a thread of its own does it, and is left behind if it stalls.
 */
#pragma once

#include "process/target_reader.h"

bool read_untouched_page(const struct target_reader *reader, pid_t task, uint64_t address,
                         uint8_t page[TARGET_PAGE_SIZE]);
