#include "history/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "history/summary.h"

#define PARTIAL_NAME ".bpfprof-partial"
#define READING (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

enum {
    BLOCK_SIZE = 4096,
    MOST_WAITING_BYTES = 8 << 20,
    LARGEST_NOTES = 64 << 10,
};

static uint64_t size_on_disk(uint64_t size)
{
    return roundup(MAX(size, 1), BLOCK_SIZE);
}

static int open_folder(const struct store *store, bool of_summaries)
{
    int folder =
        openat(store->directory, of_summaries ? SUMMARIES_FOLDER : ".", READING | O_DIRECTORY);
    return folder < 0 ? -errno : folder;
}

/* An empty file counts: a power cut leaves those, and nothing is lost with one. */
static bool is_ours(int folder, const char *name)
{
    AUTO_CLOSE int file = openat(folder, name, READING);
    uint8_t bytes[PIECE_HEADER_SIZE];
    ssize_t size = file < 0 ? -1 : pread(file, bytes, sizeof(bytes), 0);
    struct piece_header header;
    return size == 0 || (size > 0 && piece_read_header((struct span){bytes, size}, &header));
}

static void delete_piece(const struct store *store, const struct piece *piece)
{
    AUTO_CLOSE int folder = open_folder(store, piece->is_summary);
    struct piece_name name = piece_name(piece->time);
    if (folder < 0 || (faccessat(folder, name.text, F_OK, AT_EACCESS) < 0 && errno == ENOENT))
        return;
    if (!is_ours(folder, name.text))
        log_warning("%s/%s is damaged, or bpfprof did not write it; leaving it there",
                    store->options.path, piece_path(piece).text);
    else if (unlinkat(folder, name.text, 0) < 0)
        log_warning("cannot delete %s/%s: %m", store->options.path, piece_path(piece).text);
}

/* Summaries are small for what they cover, so they outlast their parts, and long ones most. */
static int64_t staleness(const struct stored_piece *stored, int64_t now)
{
    const struct piece *piece = &stored->piece;
    return (now - stored->ended_at) /
           (piece->is_summary ? summary_level_of(piece->time)->lifetime : 1);
}

/* It stays in its list, with no size, until forget_deleted. */
static void delete_stored(struct store *store, struct stored_piece *stored)
{
    delete_piece(store, &stored->piece);
    store->size -= TAKE(stored->size, 0);
}

static void forget_deleted(stored_vector *among)
{
    size_t kept = 0;
    vector_for_each(stored, among)
        if (stored->size)
            among->items[kept++] = *stored;
    among->count = kept;
}

static struct stored_piece *stalest_summary(struct store *store, int64_t now)
{
    struct stored_piece *stalest = NULL;
    vector_for_each(summary, &store->summaries)
        if (summary->size && (!stalest || staleness(summary, now) > staleness(stalest, now)))
            stalest = summary;
    return stalest;
}

static void make_room(struct store *store, uint64_t needed)
{
    int64_t now = clock_read(CLOCK_BOOTTIME);
    int64_t expiry = now - store->options.retention;
    struct stored_piece *intervals = store->pieces.items;
    size_t oldest = 0;
    while (oldest < store->pieces.count && intervals[oldest].ended_at <= expiry)
        delete_stored(store, &intervals[oldest++]);
    /* A summary goes with the first thing in it. */
    vector_for_each(summary, &store->summaries)
        if (summary->ended_at - stretch_length(summary->piece.time) <= expiry)
            delete_stored(store, summary);

    for (struct stored_piece *summary = NULL; store->size + needed > store->options.size_limit;) {
        summary = summary ?: stalest_summary(store, now);
        if (oldest < store->pieces.count &&
            (!summary || staleness(&intervals[oldest], now) >= staleness(summary, now)))
            delete_stored(store, &intervals[oldest++]);
        else if (summary)
            delete_stored(store, TAKE(summary, NULL));
        else
            break;
    }
    forget_deleted(&store->pieces);
    forget_deleted(&store->summaries);
}

/* For a file of an earlier run, its name is all there is to go by. */
static int64_t guess_end(struct stretch time)
{
    return clock_read(CLOCK_BOOTTIME) - MAX(clock_read(CLOCK_REALTIME) - time.end, 0);
}

static void take_up(struct store *store, struct piece piece, int64_t ended_at)
{
    struct stat status;
    if (fstatat(store->directory, piece_path(&piece).text, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISREG(status.st_mode))
        return;
    stored_vector *among = piece.is_summary ? &store->summaries : &store->pieces;
    vector_push(among, {piece, ended_at, size_on_disk(status.st_size)});
    store->size += size_on_disk(status.st_size);
}

static int find_pieces(struct store *store, bool are_summaries)
{
    AUTO_VECTOR piece_vector pieces = {0};
    int folder = open_folder(store, are_summaries);
    int result = folder < 0 ? folder : piece_list(folder, are_summaries, &pieces);
    vector_for_each(piece, &pieces)
        take_up(store, *piece, guess_end(piece->time));
    return result;
}

void store_adopt_summary(struct store *store, struct stretch time)
{
    int64_t ended_at = guess_end(time);
    vector_for_each(part, &store->pieces)
        if (part->piece.time.end == time.end)
            ended_at = part->ended_at;
    for (size_t i = store->summaries.count; i-- > 0;) {
        if (memcmp(&store->summaries.items[i].piece.time, &time, sizeof(time)) == 0) {
            store->size -= store->summaries.items[i].size;
            vector_remove(&store->summaries, i, 1);
        }
    }
    take_up(store, (struct piece){time, .is_summary = true}, ended_at);
}

static int open_directory(struct store *store, struct error *error)
{
    const char *path = store->options.path;
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || faccessat(directory, ".", W_OK | X_OK, AT_EACCESS) < 0)
        return error_set(error, -errno, "cannot keep history in %s: %m", path);
    if (flock(directory, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, -EBUSY, "another bpfprof serve keeps its history in %s", path);
    if (store->directory < 0)
        store->directory = TAKE(directory, -1);
    else if (dup3(directory, store->directory, O_CLOEXEC) < 0)
        return error_set(error, -errno, "cannot keep history in %s: %m", path);
    unlinkat(store->directory, PARTIAL_NAME, 0);
    store->pieces.count = store->summaries.count = store->size = 0;
    find_pieces(store, true);
    int result = find_pieces(store, false);
    return result < 0 ? error_set(error, result, "cannot list %s: %s", path, strerror(-result)) : 0;
}

static void read_notes(struct store *store)
{
    const char *name = store->options.notes_name;
    AUTO_CLOSE int file = openat(store->directory, name, READING);
    int result = file < 0 ? -errno : file_read_all(file, LARGEST_NOTES, &store->notes);
    if (result < 0)
        store->notes.count = 0;
    if (result < 0 && result != -ENOENT)
        log_warning("cannot read %s: %s", name, strerror(-result));
}

int store_init(struct store *store, const struct store_options *options, struct error *error)
{
    *store = (struct store){.options = *options, .directory = -1};
    if (mkdir(options->path, 0700) < 0 && errno != EEXIST)
        return error_set(error, -errno, "cannot create the history directory %s: %m",
                         options->path);
    int result = open_directory(store, error);
    if (result == 0)
        read_notes(store);
    return result;
}

static void stop_waiting(struct store *store)
{
    free((void *)store->waiting.items[0].piece.bytes.data);
    vector_remove(&store->waiting, 0, 1);
}

void store_deinit(struct store *store)
{
    close_descriptor(&store->directory);
    while (store->waiting.count)
        stop_waiting(store);
    vector_deinit(&store->waiting);
    vector_deinit(&store->pieces);
    vector_deinit(&store->summaries);
    vector_deinit(&store->notes);
}

int store_replace_file(int folder, const char *name, struct span bytes)
{
    unlinkat(folder, PARTIAL_NAME, 0);
    int file = openat(folder, PARTIAL_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return -errno;
    int result = file_write_all(file, bytes.data, bytes.size);
    if (close(file) < 0 && result == 0)
        result = -errno;
    if (result == 0 && renameat(folder, PARTIAL_NAME, folder, name) < 0)
        result = -errno;
    if (result < 0)
        unlinkat(folder, PARTIAL_NAME, 0);
    return result;
}

void store_add(struct store *store, struct piece piece)
{
    size_t total = piece.bytes.size;
    vector_for_each(each, &store->waiting)
        total += each->piece.bytes.size;
    for (; store->waiting.count && total > MOST_WAITING_BYTES; stop_waiting(store))
        total -= store->waiting.items[0].piece.bytes.size;
    piece.bytes.data =
        memcpy(must_realloc(NULL, piece.bytes.size, 1), piece.bytes.data, piece.bytes.size);
    vector_push(&store->waiting,
                {piece, clock_read(CLOCK_BOOTTIME), size_on_disk(piece.bytes.size)});
}

void store_set_notes(struct store *store, struct span notes)
{
    store->notes.count = 0;
    vector_append(&store->notes, notes.data, notes.size);
    store->has_unsaved_notes = true;
}

/* A missing directory is not made again: its volume may be gone, or somebody may be moving it. */
static int follow_path(struct store *store, struct error *error)
{
    struct stat held;
    struct stat named;
    if (fstat(store->directory, &held) < 0)
        return 0;
    if (stat(store->options.path, &named) == 0)
        return named.st_dev == held.st_dev && named.st_ino == held.st_ino
                   ? 0
                   : open_directory(store, error);
    return held.st_nlink ? 0
                         : error_set(error, -ENOENT, "%s has been deleted; make it again",
                                     store->options.path);
}

static int write_file(const struct store *store, const char *name, struct span bytes,
                      struct error *error)
{
    int result = store_replace_file(store->directory, name, bytes);
    return result < 0 ? error_set(error, result, "cannot write to %s: %s", store->options.path,
                                  strerror(-result))
                      : 0;
}

static int write_notes(struct store *store, struct error *error)
{
    const char *name = store->options.notes_name;
    if (store->notes.count && faccessat(store->directory, name, F_OK, AT_EACCESS) < 0)
        store->has_unsaved_notes = true;
    if (!store->has_unsaved_notes)
        return 0;
    int result =
        write_file(store, name, (struct span){store->notes.items, store->notes.count}, error);
    store->has_unsaved_notes = result < 0;
    return result;
}

static int write_oldest_waiting(struct store *store, struct error *error)
{
    struct stored_piece next = store->waiting.items[0];
    bool fits = next.size <= store->options.size_limit;
    make_room(store, fits ? next.size : 0);
    if (!fits) {
        stop_waiting(store);
        return error_set(error, -EFBIG,
                         "one interval takes %" PRIu64 " bytes, more than --max-size", next.size);
    }
    int result = write_file(store, piece_name(next.piece.time).text, next.piece.bytes, error);
    if (result < 0)
        return result;
    vector_push(&store->pieces, {{.time = next.piece.time}, next.ended_at, next.size});
    store->size += next.size;
    stop_waiting(store);
    return 0;
}

int store_flush(struct store *store, struct error *error)
{
    int result = follow_path(store, error);
    if (result < 0)
        return result;
    /* The notes come first, as they are what somebody typed. */
    int notes_result = write_notes(store, error);
    while (result == 0 && store->waiting.count)
        result = write_oldest_waiting(store, error);
    return result ?: notes_result;
}
