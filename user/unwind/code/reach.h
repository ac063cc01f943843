/* How far the code under a label goes, where nothing states its size. */
#pragma once

#include "binary/binary.h"

/* Whether jumps and branches lead from the label to the instruction that holds the address. */
bool code_reaches(const struct binary *binary, uint64_t label, uint64_t address);
