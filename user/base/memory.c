#include "base/memory.h"

#include <stdarg.h>
#include <string.h>

#include "base/log.h"

void *must_have(void *memory)
{
    if (!memory) {
        log_error("out of memory");
        _exit(1);
    }
    return memory;
}

void *must_calloc(size_t count, size_t size)
{
    return must_have(calloc(count ? count : 1, size ? size : 1));
}

void *must_realloc(void *memory, size_t count, size_t size)
{
    return must_have(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *must_strdup(const char *text)
{
    return must_have(strdup(text));
}

char *must_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must_have(length < 0 ? NULL : text);
}
