/*
 * Object files, as kernel modules are. Their sections have no addresses, so a binary gives each one
 * by its index, and their DWARF means nothing until it has been relocated to those.
 */
#pragma once

#include "binary/binary.h"

/* A copy in memory, whose debug sections have been relocated. */
int binary_relocate(const struct binary *object, struct binary **relocated);
