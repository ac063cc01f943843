/* Which program a command will come to run, so that it can be read before the first sample. */
#pragma once

/*
 * Follows PATH, wrappers such as `env`, and the `#!` lines of scripts. It is a guess, and a wrong
 * one costs only a little work. Returns a real path that the caller frees, or NULL.
 */
char *command_program_find(char *const *command);
