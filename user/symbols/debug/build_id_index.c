#include "symbols/debug/build_id_index.h"

#include <dirent.h>

#include "binary/binary.h"

static void add_file(struct build_id_index *index, const char *path)
{
    AUTO_BINARY struct binary *binary = NULL;
    if (binary_open(NULL, path, &binary) < 0 || !binary->build_id[0])
        return;
    uint32_t build_id = interner_add_text(&index->strings, binary->build_id);
    vector_push(&index->files, {build_id, interner_add_text(&index->strings, path)});
}

static void walk(struct build_id_index *index, const char *path, unsigned depth)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (struct dirent *entry;
         index->entries_seen < BUILD_ID_INDEX_MAX_ENTRIES && (entry = readdir(directory));) {
        if (entry->d_name[0] == '.' && strcmp(entry->d_name, ".debug") != 0)
            continue;
        index->entries_seen++;
        AUTO_FREE char *child = must_format("%s/%s", path, entry->d_name);
        if (entry->d_type != DT_DIR)
            add_file(index, child);
        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
            depth < BUILD_ID_INDEX_MAX_DEPTH)
            walk(index, child, depth + 1);
    }
    closedir(directory);
}

void build_id_index_add_directory(struct build_id_index *index, const char *directory)
{
    walk(index, directory, 0);
}

void build_id_index_deinit(struct build_id_index *index)
{
    interner_deinit(&index->strings);
    vector_deinit(&index->files);
    index->entries_seen = 0;
}

void build_id_index_find(const struct build_id_index *index, const char *build_id,
                         text_vector *paths)
{
    uint32_t id;
    if (!interner_find(&index->strings, build_id, strlen(build_id), &id))
        return;
    vector_for_each(file, &index->files)
        if (file->build_id == id)
            vector_push(paths, interner_data(&index->strings, file->path));
}
