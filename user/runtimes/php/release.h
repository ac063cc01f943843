/* Which PHP a binary is, and where that keeps things. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* False if it is no PHP. Otherwise `facts` describe it, or say which release it is. */
bool php_describe(struct binary *binary, struct interpreter_binary *facts);
