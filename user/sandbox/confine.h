/* What a process gives up before it reads bytes that others wrote. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/log.h"

/* Turns root into nobody. Another user stays who it is. */
int confine_leave_root(void);
/* Gives up every capability, and every way to gain one. */
int confine_drop_capabilities(void);
/* Both of those. `who` is for messages. */
int confine_drop_privileges(const char *who, struct error *error);

/* From now on, allocations fail once they add up to this. Mapped files do not count. */
void confine_limit_memory(uint64_t bytes);

/* Leaves only the system calls that work on memory and on descriptors that the process has. */
int confine_filter_system_calls(void);

/* Call it after any change of user, which would undo it. */
void confine_die_with(pid_t parent);

/* Keeps these and the standard three. Sorts `kept`. */
void confine_close_others(int *kept, size_t count);
