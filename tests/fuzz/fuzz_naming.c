/*
 * The input is a whole ELF file: notes, symbols, PLT, debug links, compressed sections and DWARF.
 * It also stands in for its own .dwp.
 */
#include <elf.h>

#include "base/log.h"
#include "support/memory_file.h"
#include "symbols/elf/load_bias.h"
#include "symbols/symbolizer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    INPUT_DESCRIPTOR = 200
};

static char directory[] = "/tmp/bpfprof-fuzz-XXXXXX";
static char *package_path;

static void remove_directory(void)
{
    unlink(package_path);
    rmdir(directory);
}

static void make_directory(void)
{
    log_set_level(LOG_LEVEL_ERROR);
    package_path = must_format("%s/program.dwp", mkdtemp(directory));
    AUTO_FREE char *target = must_format("/proc/self/fd/%d", INPUT_DESCRIPTOR);
    if (symlink(target, package_path) < 0)
        abort();
    atexit(remove_directory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!package_path)
        make_directory();
    AUTO_FREE char *path = must_format("%s/program", directory);
    AUTO_BINARY struct binary *binary = NULL;
    if (binary_from_memory((struct span){data, size}, path, &binary) < 0)
        return 0;
    AUTO_CLOSE int descriptor = memory_file(data, size);
    dup2(descriptor, INPUT_DESCRIPTOR);

    AUTO_VECTOR u64_vector addresses = {0};
    vector_for_each(section, &binary->sections)
        for (uint64_t i = 0; (section->flags & SHF_EXECINSTR) && i < 24 && addresses.count < 96;
             i++)
            vector_push(&addresses, section->address + section->size / 24 * i + i);
    uint64_t bias;
    mapping_load_bias(&(struct profile_mapping){0x10000, 0x12000, .file_offset = 0x1000}, binary,
                      &bias);

    struct symbolizer *symbolizer = symbolizer_create(&(struct naming_options){0});
    symbolizer_resolve(symbolizer, binary, &addresses);
    AUTO_VECTOR symbol_frames frames = {0};
    vector_for_each(address, &addresses) {
        symbolizer_frames(symbolizer, binary, *address, &frames);
        if (!frames.count)
            abort();
    }
    symbolizer_destroy(symbolizer);
    return 0;
}
