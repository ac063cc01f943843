/* Every signal that would kill bpfprof, and is no fault of its own, ends the run in good order. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Returns a signalfd for them. */
int signals_block(sigset_t *original);

/* These two leave the signal to be read. */
bool signals_have_come(int descriptor);
bool signals_have_interrupt(void);
