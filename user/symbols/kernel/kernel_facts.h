/* What the running kernel tells of its code, besides the list of symbols. */
#pragma once

#include "base/range_index.h"
#include "binary/binary.h"

/* Of a module, or of the kernel itself for "". Empty when it is not known. */
void kernel_build_id(const char *module, build_id_text build_id);

/* These add the address ranges of what is loaded now. */
void kernel_module_extents(struct range_index *extents);
void kernel_bpf_extents(struct range_index *extents);
