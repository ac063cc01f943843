/* Which Perl a binary is. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* False if it is no Perl. Otherwise `facts` describe it, or say which release it is. */
bool perl_describe(struct binary *binary, struct interpreter_binary *facts);
