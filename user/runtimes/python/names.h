/* Names that take a search of the process's objects. Each gives NULL, or text to free. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* The name of the threading.Thread whose outermost frame this is. */
char *python_name_thread(struct chain *chain, uint64_t frame);

/*
 * Before 3.11 only a function has a qualified name, and a frame does not lead to its function. So
 * this looks for one with the frame's code among the classes of its first argument.
 */
char *python_qualify(struct chain *chain, uint64_t frame, uint64_t code, uint64_t name);
