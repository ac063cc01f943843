#include "capture/files/file_limits.h"

enum {
    MOST_KNOWN_FILES = 16384
};

typedef VECTOR(struct code_file *) file_vector;

bool code_files_have_room(const struct code_files *files)
{
    return files->open_count <= files->limit || (!worker_pool_backlog(&files->reader->workers) &&
                                                 !worker_pool_backlog(&files->copies.comparers));
}

/* A deleted file can only be opened again while its process lives, so it counts as the latest. */
static int compare_worth(const void *left_pointer, const void *right_pointer)
{
    const struct code_file *left = *(struct code_file *const *)left_pointer;
    const struct code_file *right = *(struct code_file *const *)right_pointer;
    return COMPARE(!left->target->status.st_nlink, !right->target->status.st_nlink)
               ?: COMPARE(left->used_at, right->used_at);
}

static void list_all(const struct code_files *files, file_vector *listed)
{
    table_for_each(entry, &files->by_identity)
        vector_push(listed, entry->pointer);
}

static bool is_held(const struct code_file *file)
{
    return file->references > 1;
}

void code_files_keep_within_limits(struct code_files *files)
{
    bool has_too_many_open = files->open_count > files->limit;
    bool has_too_many = files->by_identity.count > MOST_KNOWN_FILES;
    if (!has_too_many_open && !has_too_many)
        return;
    AUTO_VECTOR file_vector listed = {0};
    /* With a low limit this runs often, and most of the files that are known are closed. */
    table_for_each(entry, &files->by_identity)
        if (has_too_many || code_file_is_open(entry->pointer))
            vector_push(&listed, entry->pointer);
    vector_sort(&listed, compare_worth);
    /* Going well under a limit keeps this from running for every new file. */
    vector_for_each(place, &listed) {
        struct code_file *file = *place;
        bool is_being_read = is_held(file) && !file->has_layout;
        if (has_too_many && files->by_identity.count > MOST_KNOWN_FILES * 3 / 4 && !is_held(file)) {
            code_files_forget(files, file);
        } else if (has_too_many_open && files->open_count > files->limit * 3 / 4 &&
                   code_file_is_open(file) && !is_being_read) {
            code_files_close(files, file);
            files->evictions++;
            files->closed_at_limit++;
        }
    }
    roots_prune(&files->roots);
}

void code_files_drop_unused(struct code_files *files, int64_t unused_since)
{
    AUTO_VECTOR file_vector listed = {0};
    list_all(files, &listed);
    vector_for_each(file, &listed) {
        if (is_held(*file) || (*file)->used_at >= unused_since)
            continue;
        files->evictions += code_file_is_open(*file);
        code_files_forget(files, *file);
    }
    roots_prune(&files->roots);
}

void code_files_drop_changed(struct code_files *files, int64_t used_since)
{
    AUTO_VECTOR file_vector listed = {0};
    list_all(files, &listed);
    /* A small file was copied when it was opened. */
    vector_for_each(file, &listed)
        if (!is_held(*file) && (*file)->used_at >= used_since && (*file)->handle >= 0 &&
            (*file)->target->status.st_size > IMAGE_LARGEST_COPY &&
            !code_file_is_surely_unchanged(*file))
            code_files_forget(files, *file);
}
