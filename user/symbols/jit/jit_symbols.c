#include "symbols/jit/jit_symbols.h"

#include <sys/param.h>

#include "base/file.h"
#include "base/hash.h"
#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"

enum {
    MOST_PROCESSES = 256,
    MOST_KEPT_MEMORY = 8 << 20,
    FINGERPRINT_SIZE = 256,
};

struct jit_file {
    int descriptor;
    uint64_t fingerprint;
};

struct jit_symbols {
    pid_t pid;
    int64_t start_time;
    struct jit_file map_file;
    struct perf_map map;
    struct jit_file dump_file;
    struct jitdump dump;
};

static void destroy(struct jit_symbols *symbols)
{
    perf_map_deinit(&symbols->map);
    jitdump_deinit(&symbols->dump);
    free(symbols);
}

/* Tells a file that has only grown from one that was written anew, as Java's map is. */
static uint64_t fingerprint(int descriptor, uint64_t read_size)
{
    uint8_t ends[2][FINGERPRINT_SIZE] = {0};
    size_t size = MIN(read_size, FINGERPRINT_SIZE);
    struct stat status;
    if (file_status(descriptor, &status) < 0 || pread(descriptor, ends[0], size, 0) < 0 ||
        pread(descriptor, ends[1], size, read_size - size) < 0)
        return 0;
    return hash_combine(hash_bytes(ends, sizeof(ends)), status.st_ino);
}

static void update(struct jit_symbols *symbols)
{
    struct jit_file *file = &symbols->map_file;
    if (fingerprint(file->descriptor, symbols->map.read_size) != file->fingerprint)
        perf_map_deinit(&symbols->map);
    perf_map_update(&symbols->map, file->descriptor);
    file->fingerprint = fingerprint(file->descriptor, symbols->map.read_size);

    file = &symbols->dump_file;
    if (fingerprint(file->descriptor, symbols->dump.read_size) != file->fingerprint)
        jitdump_deinit(&symbols->dump);
    jitdump_update(&symbols->dump, file->descriptor);
    file->fingerprint = fingerprint(file->descriptor, symbols->dump.read_size);
}

static struct jit_symbols *take_from_cache(struct jit_cache *cache, pid_t pid, int64_t start_time)
{
    for (size_t i = 0; i < cache->processes.count; i++) {
        struct jit_symbols *symbols = cache->processes.items[i];
        if (symbols->pid == pid && llabs(symbols->start_time - start_time) < JIT_CLOCK_SLACK) {
            vector_remove(&cache->processes, i, 1);
            return symbols;
        }
    }
    struct jit_symbols *symbols = must_calloc(1, sizeof(*symbols));
    symbols->pid = pid;
    symbols->start_time = start_time;
    return symbols;
}

struct jit_symbols *jit_symbols_open(struct jit_cache *cache, pid_t pid, int64_t start_time,
                                     int perf_map, int jitdump)
{
    struct jit_symbols *symbols = take_from_cache(cache, pid, start_time);
    symbols->map_file.descriptor = perf_map;
    symbols->dump_file.descriptor = jitdump;
    update(symbols);
    return symbols;
}

static size_t memory_of(const struct jit_symbols *symbols)
{
    return range_index_memory(&symbols->map.code) + jitdump_memory(&symbols->dump);
}

void jit_symbols_close(struct jit_cache *cache, struct jit_symbols *symbols)
{
    close_descriptor(&symbols->map_file.descriptor);
    close_descriptor(&symbols->dump_file.descriptor);
    vector_push(&cache->processes, symbols);
    size_t memory = 0;
    vector_for_each(kept, &cache->processes)
        memory += memory_of(*kept);
    /* The latest stays whatever its size: reading a large file for each recording costs more. */
    while (cache->processes.count > MOST_PROCESSES ||
           (cache->processes.count > 1 && memory > MOST_KEPT_MEMORY)) {
        memory -= memory_of(cache->processes.items[0]);
        destroy(cache->processes.items[0]);
        vector_remove(&cache->processes, 0, 1);
    }
}

struct jitdump *jit_symbols_dump(struct jit_symbols *symbols)
{
    return &symbols->dump;
}

bool jit_symbols_have_lines(const struct jit_symbols *symbols)
{
    return symbols->dump.stays.count;
}

uint32_t jit_symbols_version(struct jit_symbols *symbols, uint64_t address, int64_t time)
{
    const struct jitted_code *code = jitdump_find(&symbols->dump, address, time);
    return code ? code - symbols->dump.stays.items + 1 : 0;
}

bool jit_symbols_lookup(struct jit_symbols *symbols, uint64_t address, int64_t time,
                        struct symbol_frame *frame)
{
    const struct jitted_code *code = jitdump_find(&symbols->dump, address, time);
    if (code &&
        jitdump_describe(&symbols->dump, symbols->dump_file.descriptor, code, address, frame))
        return true;
    const char *name = perf_map_name(&symbols->map, symbols->map_file.descriptor, address);
    if (name)
        *frame = (struct symbol_frame){.name = name, .system_name = "", .file = ""};
    return name;
}
