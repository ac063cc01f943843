/*
 * greenlet, which gevent and eventlet run on, lays each coroutine over its thread's own stack. What
 * lies above a coroutine's first frame is another's, though the unwind data leads on into it.
 */
#pragma once

#include "unwind/cfi/rules.h"

bool greenlets_are_in(const struct binary *binary);

/* Visits the rules that replace the unwind data's, in order and cut to the range. */
void greenlets_visit_rules(const struct binary *binary, uint64_t start, uint64_t end,
                           rule_visitor *visit, void *context);
