/* Reads CPython's objects out of a process. None of it is believed to be what it should be. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* As UTF-8, cut to PYTHON_MAX_TEXT characters, for the caller to free. NULL if it is no string. */
char *python_read_string(struct chain *chain, uint64_t string);

/* Whether it is a string of this text. */
bool python_string_is(struct chain *chain, uint64_t string, const char *text);

/* These give 0 for what is not there. Only the first few thousand keys are looked at. */
uint64_t python_type_of(struct chain *chain, uint64_t object);
/* `key` is an interned string. */
uint64_t python_dict_item(struct chain *chain, uint64_t dict, uint64_t key);
/* One that an instance of a class written in Python has itself. */
uint64_t python_attribute(struct chain *chain, uint64_t object, const char *name);
/* The first local variable of a frame, which in a method is `self`. */
uint64_t python_first_local(struct chain *chain, uint64_t frame);
