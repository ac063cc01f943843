#include "symbols/open_files.h"

#include <sys/param.h>

struct open_file *open_files_get(struct open_files *set, struct binary *binary,
                                 enum naming_level level, struct debug_finder *finder)
{
    vector_for_each(file, &set->files)
        if (file->binary == binary)
            return file;
    vector_push(&set->files, {binary, .symbols = file_symbols_open(binary, level, finder)});
    return &set->files.items[set->files.count - 1];
}

void open_files_close(struct open_files *set, struct open_file *file)
{
    file_symbols_destroy(file->symbols);
    vector_remove(&set->files, file - set->files.items, 1);
}

static size_t total_memory(const struct open_files *set)
{
    size_t total = 0;
    vector_for_each(file, &set->files)
        total += file_symbols_memory(file->symbols);
    return total;
}

/*
 * Recordings visit their files in a cycle, which would defeat least-recently-used eviction. So the
 * file that is cheapest to open again goes first, and credit that is not renewed loses its worth.
 */
static void evict_one(struct open_files *set)
{
    struct open_file *poorest = set->files.items;
    vector_for_each(file, &set->files)
        if (file->credit < poorest->credit)
            poorest = file;
    set->last_evicted_credit = poorest->credit;
    open_files_close(set, poorest);
}

void open_files_put(struct open_files *set, struct open_file *file, int64_t cost)
{
    file->cost = MAX(file->cost, cost);
    file->credit = set->last_evicted_credit + file->cost;
    file_symbols_trim(file->symbols, false);
    vector_for_each(other, &set->files)
        if (total_memory(set) > OPEN_FILES_MAX_MEMORY)
            file_symbols_trim(other->symbols, true);
    /* One file may stay whatever its size, or a large program would be indexed again and again. */
    while (set->files.count > OPEN_FILES_MAX_COUNT ||
           (set->files.count > 1 && total_memory(set) > OPEN_FILES_MAX_MEMORY))
        evict_one(set);
}

void open_files_deinit(struct open_files *set)
{
    vector_for_each(file, &set->files)
        file_symbols_destroy(file->symbols);
    vector_deinit(&set->files);
}
