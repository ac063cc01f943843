#include "sinks/push/bookmark.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"

enum {
    DIGITS = 16,
    LINE_SIZE = DIGITS + 1,
    LARGEST_FILE = 1 << 20,
};

int bookmark_open(int directory)
{
    AUTO_CLOSE int file =
        openat(directory, BOOKMARK_FILE,
               O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return -errno;
    return S_ISREG(status.st_mode) && status.st_nlink == 1 ? TAKE(file, -1) : -EINVAL;
}

void bookmark_init(struct bookmark *bookmark, int file)
{
    *bookmark = (struct bookmark){.file = file};
    AUTO_VECTOR byte_vector text = {0};
    if (file < 0)
        return;
    bool is_sound = file_read_all(file, LARGEST_FILE, &text) == 0;
    for (size_t at = 0; is_sound && at < text.count; at += LINE_SIZE) {
        const char *line = (const char *)text.items + at;
        is_sound = strspn(line, "0123456789abcdef") == DIGITS && line[DIGITS] == '\n';
        vector_push(&bookmark->parts, strtoull(line, NULL, 16));
    }
    if (!is_sound) {
        log_warning(BOOKMARK_FILE " is damaged, so earlier history will not be pushed");
        bookmark->parts.count = 0;
    } else if (bookmark->parts.count) {
        bookmark->until = (int64_t)bookmark->parts.items[0];
        vector_remove(&bookmark->parts, 0, 1);
    }
}

void bookmark_deinit(struct bookmark *bookmark)
{
    vector_deinit(&bookmark->parts);
}

bool bookmark_has_part(const struct bookmark *bookmark, uint64_t identity)
{
    vector_for_each(part, &bookmark->parts)
        if (*part == identity)
            return true;
    return false;
}

/* It is rewritten in place, which needs no right to the directory and no room on a full disk. */
void bookmark_save(struct bookmark *bookmark)
{
    if (bookmark->file < 0)
        return;
    size_t size = (bookmark->parts.count + 1) * LINE_SIZE;
    AUTO_FREE char *text = must_calloc(size + 1, 1);
    for (size_t i = 0; i <= bookmark->parts.count; i++)
        snprintf(text + i * LINE_SIZE, LINE_SIZE + 1, "%016" PRIx64 "\n",
                 i ? bookmark->parts.items[i - 1] : (uint64_t)bookmark->until);
    /* Old parts go first: a kill in between may repeat some, but cannot skip the next interval's.
     */
    bool is_saved = (bookmark->parts.count || ftruncate(bookmark->file, LINE_SIZE) == 0) &&
                    pwrite(bookmark->file, text, size, 0) == (ssize_t)size;
    if (!is_saved && !TAKE(bookmark->has_warned, true))
        log_warning("cannot write " BOOKMARK_FILE
                    ", so a restart may push some intervals again: %m");
}

void bookmark_advance(struct bookmark *bookmark, int64_t until)
{
    bookmark->until = until;
    bookmark->parts.count = 0;
    bookmark_save(bookmark);
}
