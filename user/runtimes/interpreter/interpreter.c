#include "runtimes/interpreter/interpreter.h"

#include <fnmatch.h>

const struct interpreter *interpreter_in(const struct runtime_binaries *facts)
{
    uint32_t id = facts->interpreter.runtime;
    return id < RUNTIME_COUNT && facts->present >> id & 1 ? runtimes[id]->interpreter : NULL;
}

bool interpreter_attach(struct loaded_binary binary, struct runtime_processes *process)
{
    const struct interpreter_binary *facts = &binary.facts->interpreter;
    if (!interpreter_in(binary.facts) || !facts->is_supported)
        return false;
    process->interpreters[facts->runtime - FIRST_INTERPRETER] =
        (struct loaded_interpreter){binary.bias, *facts};
    return true;
}

bool interpreter_is_plumbing(const struct interpreter *interpreter, const char *function)
{
    /* Compilers add suffixes, such as ".cold" and ".lto_priv.0". */
    AUTO_FREE char *bare = must_format("%.*s", (int)strcspn(function, ". "), function);
    for (const char *const *pattern = interpreter->plumbing; *pattern; pattern++)
        if (fnmatch(*pattern, bare, 0) == 0)
            return true;
    return false;
}
