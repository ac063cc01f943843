/* Durations as users type them: 500ms, 0.5s, 1m30s, 2h, 7d, or a bare number of seconds. */
#pragma once

#include <stdint.h>

/* Fails with -EINVAL, or -ERANGE past 100 years. Zero is accepted; a sign is not. */
int duration_parse(const char *text, int64_t *nanoseconds);
