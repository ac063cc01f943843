/* The names of Ruby's methods, as its own backtraces have them from 3.4. Results are to be freed.
 */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* NULL if it is no string, or cannot be read. */
char *ruby_read_string(struct chain *chain, uint64_t string);

/*
 * Puts the class before the `method` that `label` ends with, as in "block in Cart#total". A class
 * without a name is left out. NULL if `owner` is neither a class nor 0.
 */
char *ruby_qualify(struct chain *chain, uint64_t owner, const char *label, const char *method);
