/* Rows of call frame information that toolchains are known to get wrong, and their corrections. */
#pragma once

#include "unwind/cfi/cfi.h"

/* Spares most rows a copy. */
bool errata_may_apply(const struct cfi_row *row);
/* Where only a part of the row is wrong, it is cut to the part that has the address. */
void errata_correct(const struct binary *binary, struct cfi_row *row, uint64_t address);
