/* What the other processes of `serve` give up. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "base/log.h"

/* Root becomes nobody, and anybody loses every capability, for good. `who` is for messages. */
int confine_drop_privileges(const char *who, struct error *error);
/* The same, but the user stays. */
int confine_drop_capabilities(void);

/* Call it after any change of user, which undoes it. */
void confine_die_with(pid_t parent);

/* Closes all but these and the standard three. Sorts the array. */
void confine_close_others(int *kept, size_t count);
