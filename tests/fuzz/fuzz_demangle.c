/* The input is a symbol. */
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/worker/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *symbol = strndup((const char *)data, size);
    struct demangler demangler = {0};
    size_t length = strlen(demangle(&demangler, symbol));
    demangler_rest(&demangler);
    if (length >= DEMANGLED_NAME_SIZE || (symbol[0] && !length))
        abort();
    return 0;
}
