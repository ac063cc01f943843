/* The input is a symbol. */
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/worker/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *symbol = strndup((const char *)data, size);
    demangled_name name;
    size_t length = strlen(demangle(symbol, name));
    if (length >= sizeof(name) || (symbol[0] && !length))
        abort();
    return 0;
}
