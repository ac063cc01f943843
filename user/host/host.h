/* The two questions that a sampling command asks of its host: may I start, and why did it fail? */
#pragma once

#include "base/log.h"
#include "host/findings.h"

/* Raises this process's limits, and judges the host. */
void host_examine(const struct host_request *request, finding_vector *findings);

/*
 * Call before loading BPF. Refuses a host where sampling cannot work or is not safe, and warns of
 * what will be missing. It raises this process's limits, so fork a command to launch before it.
 */
int host_prepare(const struct host_request *request, struct error *error);

/*
 * Call when a step such as "load the BPF programs" failed with `code`, a negative errno. Puts the
 * likeliest cause and its fix in `error`, and returns `code`.
 */
int host_explain_failure(const char *step, int code, struct error *error);
