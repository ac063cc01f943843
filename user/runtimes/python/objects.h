/* Reads CPython's objects out of a process. None of it is believed to be what it should be. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* As UTF-8, cut to PYTHON_MAX_TEXT characters, for the caller to free. NULL if it is no string. */
char *python_read_string(struct chain *chain, uint64_t string);
