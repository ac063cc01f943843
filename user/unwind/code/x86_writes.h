/* Which general registers an x86 instruction may change. In doubt it names too many. */
#pragma once

#include "unwind/code/x86_decode.h"

/* A bit for each, by the encoding's numbers. A call changes all that its callee need not keep. */
uint16_t x86_may_write(const struct x86_instruction *instruction);
