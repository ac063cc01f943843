#include "history/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

#define PARTIAL_NAME ".bpfprof-partial"

enum {
    BLOCK_SIZE = 4096
};

static uint64_t size_on_disk(uint64_t size)
{
    return roundup(MAX(size, 1), BLOCK_SIZE);
}

/* An empty file counts: a power cut leaves those, and nothing is lost with one. */
static bool is_ours(const struct store *store, const char *name)
{
    AUTO_CLOSE int file =
        openat(store->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    uint8_t header[PIECE_HEADER_SIZE];
    ssize_t size = file < 0 ? -1 : pread(file, header, sizeof(header), 0);
    struct piece_header summary;
    return size == 0 || (size > 0 && piece_read_header((struct span){header, size}, &summary));
}

static void delete_piece(const struct store *store, struct stretch time)
{
    struct piece_name name = piece_name(time);
    if (faccessat(store->directory, name.text, F_OK, AT_EACCESS) < 0 && errno == ENOENT)
        return;
    if (!is_ours(store, name.text))
        log_warning("%s/%s is damaged, or bpfprof did not write it; leaving it there",
                    store->options.path, name.text);
    else if (unlinkat(store->directory, name.text, 0) < 0)
        log_warning("cannot delete %s/%s: %m", store->options.path, name.text);
}

static void make_room(struct store *store, uint64_t needed)
{
    int64_t expiry = clock_read(CLOCK_REALTIME) - store->options.retention;
    size_t deleted = 0;
    vector_for_each(piece, &store->pieces) {
        if (piece->time.end > expiry && store->size + needed <= store->options.size_limit)
            break;
        delete_piece(store, piece->time);
        store->size -= piece->size;
        deleted++;
    }
    vector_remove(&store->pieces, 0, deleted);
}

static int find_pieces(struct store *store)
{
    AUTO_VECTOR piece_vector pieces = {0};
    int listing = openat(store->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = listing < 0 ? -errno : piece_list(listing, false, &pieces);
    vector_for_each(piece, &pieces) {
        struct stat status;
        struct piece_name name = piece_name(piece->time);
        if (fstatat(store->directory, name.text, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        vector_push(&store->pieces, {piece->time, size_on_disk(status.st_size)});
        store->size += size_on_disk(status.st_size);
    }
    return result;
}

int store_init(struct store *store, const struct store_options *options, struct error *error)
{
    *store = (struct store){.options = *options, .directory = -1};
    const char *path = options->path;
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return error_set(error, -errno, "cannot create the history directory %s: %m", path);
    store->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->directory < 0 || faccessat(store->directory, ".", W_OK | X_OK, AT_EACCESS) < 0)
        return error_set(error, -errno, "cannot keep history in %s: %m", path);
    if (flock(store->directory, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, -EBUSY, "another bpfprof serve keeps its history in %s", path);
    unlinkat(store->directory, PARTIAL_NAME, 0);
    int result = find_pieces(store);
    return result < 0 ? error_set(error, result, "cannot list %s: %s", path, strerror(-result)) : 0;
}

void store_deinit(struct store *store)
{
    close_descriptor(&store->directory);
    vector_deinit(&store->pieces);
}

int store_write_file(const struct store *store, const char *name, struct span bytes)
{
    int file =
        openat(store->directory, PARTIAL_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return -errno;
    int result = file_write_all(file, bytes.data, bytes.size);
    if (close(file) < 0 && result == 0)
        result = -errno;
    if (result == 0 && renameat(store->directory, PARTIAL_NAME, store->directory, name) < 0)
        result = -errno;
    if (result < 0)
        unlinkat(store->directory, PARTIAL_NAME, 0);
    return result;
}

int store_add(struct store *store, struct piece piece, struct error *error)
{
    uint64_t size = size_on_disk(piece.bytes.size);
    bool fits = size <= store->options.size_limit;
    make_room(store, fits ? size : 0);
    if (!fits)
        return error_set(error, -EFBIG,
                         "one interval takes %" PRIu64 " bytes, more than --max-size", size);
    int result = store_write_file(store, piece_name(piece.time).text, piece.bytes);
    if (result < 0)
        return error_set(error, result, "cannot write to %s: %s", store->options.path,
                         strerror(-result));
    vector_push(&store->pieces, {piece.time, size});
    store->size += size;
    return 0;
}
