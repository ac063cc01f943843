/* Prometheus's text format. */
#pragma once

#include "serve/web/web.h"

void metrics_write(const struct web *web, FILE *stream);

/* Of the calling process, or 0. */
uint64_t metrics_resident_bytes(void);
