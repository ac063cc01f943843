/* The input is both /proc/kallsyms and /proc/modules. */
#include "support/memory_file.h"
#include "symbols/kernel/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int descriptor = memory_file(data, size);
    CLEANUP(range_index_deinit) struct range_index extents = {0};
    CLEANUP(kallsyms_deinit) struct kallsyms symbols = {0};
    kallsyms_read_start(&symbols, descriptor);
    kallsyms_read_module_extents(descriptor, &extents);
    kallsyms_read(&symbols, descriptor, &extents, true);
    for (size_t i = 0; i < symbols.functions.ranges.count && i < 64; i++) {
        struct kallsyms_function function;
        if (!kallsyms_find(&symbols, symbols.functions.ranges.items[i].start, &function) ||
            strlen(function.name) + strlen(function.owner) > size)
            abort();
    }
    return 0;
}
