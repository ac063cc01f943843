/*
 * The forms that pprof read before profile.proto, with the sample types and values that it gives
 * them. `profile` is fresh. Each returns -ENOEXEC, and leaves it so, if the input is of another
 * form.
 */
#pragma once

#include "base/cursor.h"
#include "base/log.h"
#include "profile/profile.h"

/* gperftools' CPU profile, of any word size and byte order. */
int legacy_cpu_read(struct span bytes, struct profile *profile, struct error *error);

/* Heap, growth, contention and thread profiles, and whatever Go writes for ?debug=1. */
int legacy_text_read(struct span text, struct profile *profile, struct error *error);
