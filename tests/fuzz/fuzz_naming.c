/*
 * The input is a whole ELF file: notes, symbols, PLT, debug links, compressed sections and DWARF.
 * It also stands in for its own .dwp.
 */
#include <elf.h>
#include <errno.h>

#include "base/log.h"
#include "support/memory_file.h"
#include "symbols/elf/load_bias.h"
#include "symbols/worker/file_symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int input_descriptor;

static int open_package(struct file_access *access, bool is_in_target_root, const char *path)
{
    (void)access, (void)is_in_target_root;
    return strcmp(path, "/program.dwp") == 0 ? dup(input_descriptor) : -ENOENT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    log_set_level(LOG_LEVEL_ERROR);
    AUTO_BINARY struct binary *binary = NULL;
    if (binary_from_memory((struct span){data, size}, "/program", &binary) < 0)
        return 0;
    AUTO_CLOSE int descriptor = memory_file(data, size);
    input_descriptor = descriptor;

    AUTO_VECTOR u64_vector addresses = {0};
    vector_for_each(section, &binary->sections)
        for (uint64_t i = 0; (section->flags & SHF_EXECINSTR) && i < 24 && addresses.count < 96;
             i++)
            vector_push(&addresses, section->address + section->size / 24 * i + i);
    uint64_t bias;
    mapping_load_bias(&(struct profile_mapping){0x10000, 0x12000, .file_offset = 0x1000}, binary,
                      &bias);

    const text_vector no_directories = {0};
    struct file_access access = {.open = open_package};
    struct debug_finder *finder = debug_finder_create(&no_directories, &access);
    struct file_symbols *symbols = file_symbols_open(binary, NAMING_FULL, finder);
    file_symbols_begin_batch(symbols, &addresses);
    AUTO_VECTOR symbol_frames frames = {0};
    vector_for_each(address, &addresses) {
        file_symbols_lookup(symbols, *address, &frames);
        if (!frames.count)
            abort();
    }
    file_symbols_destroy(symbols);
    debug_finder_destroy(finder);
    return 0;
}
