/*
 * What its owner would call a process: the script, module, jar or main class that an interpreter
 * runs, the role in a title, or else the program.
 *
 * The name is stored and pushed by default, so it takes nothing else from the arguments: no option,
 * no inline code, and none of the users, addresses and states that titles also hold.
 */
#pragma once

#include "base/cursor.h"

/* `arguments` are as in command_line.h, and may be empty. The caller frees the result. */
char *service_name(struct span arguments, const char *task_name);
