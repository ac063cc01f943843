/*
 * Names the builtins and extension functions of a stripped binary, as in "sorted" and "list.sort",
 * from the tables through which its modules and types offer them to Python.
 */
#pragma once

#include "base/table.h"
#include "binary/binary.h"

/* As a runtime's `name_functions`. */
void python_name_methods(const struct binary *binary, struct table *names);
