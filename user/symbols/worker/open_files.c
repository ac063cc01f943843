#include "symbols/worker/open_files.h"

#include <sys/param.h>

struct open_file *open_files_find(struct open_files *set, uint64_t id)
{
    vector_for_each(file, &set->files)
        if (file->id == id)
            return file;
    return NULL;
}

struct open_file *open_files_add(struct open_files *set, uint64_t id, struct binary *binary,
                                 enum naming_level level, struct debug_finder *finder)
{
    vector_push(&set->files, {id, binary, .symbols = file_symbols_open(binary, level, finder)});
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

/* One large program must not push out everything else, nor be indexed again and again. */
static bool is_over_limits(const struct open_files *set)
{
    size_t largest = 0;
    vector_for_each(file, &set->files)
        largest = MAX(largest, file_symbols_memory(file->symbols));
    return set->files.count > OPEN_FILES_MAX_COUNT ||
           total_memory(set) > OPEN_FILES_MAX_MEMORY + MIN(largest, OPEN_FILES_LARGE_FILE_MEMORY);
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
    /* Most runs name a file only once, and then its inflated DWARF would only add to their peak. */
    file_symbols_trim(file->symbols, !file->was_named_in_full);
    file->was_named_in_full |= !file_symbols_are_holding_back(file->symbols);
    file->cost = MAX(file->cost, cost);
    file->credit = set->last_evicted_credit + file->cost;
    vector_for_each(other, &set->files)
        if (total_memory(set) > OPEN_FILES_MAX_MEMORY)
            file_symbols_trim(other->symbols, true);
    if (file_symbols_memory(file->symbols) > OPEN_FILES_MAX_MEMORY + OPEN_FILES_LARGE_FILE_MEMORY)
        open_files_close(set, file);
    while (is_over_limits(set))
        evict_one(set);
}
