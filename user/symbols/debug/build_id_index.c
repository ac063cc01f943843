#include "symbols/debug/build_id_index.h"

#include "binary/binary.h"

static void add_file(struct build_id_index *index, struct file_access *access, const char *path)
{
    AUTO_BINARY struct binary *binary = NULL;
    int descriptor = access->open(access, false, path);
    if (descriptor < 0 || binary_create(descriptor, path, &binary) < 0 || !binary->build_id[0])
        return;
    uint32_t build_id = interner_add_text(&index->strings, binary->build_id);
    vector_push(&index->files, {build_id, interner_add_text(&index->strings, path)});
}

void build_id_index_fill(struct build_id_index *index, struct file_access *access)
{
    AUTO_VECTOR path_vector paths = {0};
    if (access->list)
        access->list(access, &paths);
    vector_for_each(path, &paths) {
        add_file(index, access, *path);
        free(*path);
    }
}

void build_id_index_deinit(struct build_id_index *index)
{
    interner_deinit(&index->strings);
    vector_deinit(&index->files);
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
