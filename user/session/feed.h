/* The loop that `record`, `top` and `serve` share. sinks/sink.h has what it promises. */
#pragma once

#include "sinks/sink.h"

/* Samples until the session is over or a sink ends it, and stops it. `sinks` ends with NULL. */
void session_feed(struct session *session, struct sink *const *sinks);
