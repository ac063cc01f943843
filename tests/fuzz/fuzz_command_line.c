/* The input is a process's arguments. */
#include "process/identity/command_line.h"
#include "process/identity/service_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span arguments = {data, size};
    AUTO_FREE char *name = service_name(arguments, "fifteen-letters");
    AUTO_FREE char *text = command_line_text(arguments);
    if (!*name || strlen(text) > size)
        abort();
    return 0;
}
