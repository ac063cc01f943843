/* How far the code under a label goes, where nothing states its size. */
#pragma once

#include "binary/binary.h"

struct callee_names {
    /* Of the function or the PLT stub at the address, or NULL. */
    const char *(*at)(void *context, uint64_t address);
    void *context;
};

/* Whether jumps and branches lead from the label to the instruction that holds the address. */
bool code_reaches(const struct binary *binary, struct callee_names names, uint64_t label,
                  uint64_t address);
