/* Rows of call frame information that toolchains are known to get wrong, and their corrections. */
#pragma once

#include "unwind/cfi/cfi.h"
#include "unwind/code/audit.h"

/* Spares most rows a copy. */
bool errata_may_apply(const struct cfi_row *row);
void errata_correct(const struct binary *binary, struct cfi_row *row);

/* Adds, in order, the corrections that only a whole function's rules and its code can show. */
void errata_list_epilogues(const struct binary *binary, const ranged_rules *stated,
                           ranged_rules *corrections);
