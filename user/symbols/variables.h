/* Names for addresses in a binary's data. */
#pragma once

#include "profile/recording.h"
#include "symbols/symbolizer.h"

/* "lock", "state+0x28" or "app+0x4040", for the caller to free. NULL if it is not in the binary. */
char *variable_name(struct symbolizer *symbolizer, const struct recording *recording, uint32_t id);
