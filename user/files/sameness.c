#include "files/sameness.h"

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/hash.h"

enum {
    FINGERPRINT_PART = 8192,
    COMPARED_AT_ONCE = 64 * 1024,
    /* Reading more than this from a cold disk would cost more than sharing saves. */
    LARGEST_COMPARED = 256 << 20,
};

uint64_t file_fingerprint(int descriptor, off_t size)
{
    uint8_t bytes[2 * FINGERPRINT_PART] = {0};
    (void)!pread(descriptor, bytes, FINGERPRINT_PART, 0);
    (void)!pread(descriptor, bytes + FINGERPRINT_PART, FINGERPRINT_PART,
                 MAX(size - FINGERPRINT_PART, 0));
    return hash_combine(hash_bytes(bytes, sizeof(bytes)), size);
}

/* Where on its disk the file begins, or 0. No file system that a user can serve tells that. */
static uint64_t first_block(int descriptor)
{
    union {
        struct fiemap map;
        char room[sizeof(struct fiemap) + sizeof(struct fiemap_extent)];
    } asked = {.room = {0}};
    asked.map.fm_length = FIEMAP_MAX_OFFSET;
    asked.map.fm_extent_count = 1;
    const struct fiemap_extent *extent = asked.map.fm_extents;
    return ioctl(descriptor, FS_IOC_FIEMAP, &asked.map) == 0 && asked.map.fm_mapped_extents &&
                   !(extent->fe_flags & FIEMAP_EXTENT_UNKNOWN)
               ? extent->fe_physical
               : 0;
}

/* Containers of one image see one file of it through different overlays. */
static bool are_one_file(const struct handed_file *first, const struct handed_file *second)
{
    if (first->status.st_ino != second->status.st_ino ||
        timespec_nanoseconds(first->status.st_ctim) != timespec_nanoseconds(second->status.st_ctim))
        return false;
    uint64_t block = first_block(first->descriptor);
    return block && block == first_block(second->descriptor);
}

static bool have_same_bytes(int first, int second, off_t size)
{
    static uint8_t left[COMPARED_AT_ONCE];
    static uint8_t right[COMPARED_AT_ONCE];
    for (off_t done = 0; done < size; done += COMPARED_AT_ONCE) {
        ssize_t count = MIN(size - done, COMPARED_AT_ONCE);
        if (pread(first, left, count, done) != count ||
            pread(second, right, count, done) != count || memcmp(left, right, count) != 0)
            return false;
    }
    return true;
}

bool files_are_same(const struct handed_file *first, const struct handed_file *second)
{
    off_t size = first->status.st_size;
    return size == second->status.st_size &&
           (are_one_file(first, second) ||
            (size <= LARGEST_COMPARED &&
             have_same_bytes(first->descriptor, second->descriptor, size))) &&
           !handed_file_has_changed(first) && !handed_file_has_changed(second);
}

uint32_t debug_data_near(const struct open_root *root, const char *path, const char *build_id,
                         const char *debug_link)
{
    int length = (int)(path_base_name(path) - path);
    bool has_link = debug_link[0] && strcmp(debug_link, path + length) != 0;
    char *places[] = {
        must_format("%s.dwp", path),
        build_id[0] && root->directory >= 0
            ? must_format("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2)
            : NULL,
        has_link ? must_format("%.*s%s", length, path, debug_link) : NULL,
        debug_link[0] ? must_format("%.*s.debug/%s", length, path, debug_link) : NULL,
        debug_link[0] ? must_format("/usr/lib/debug%.*s%s", length, path, debug_link) : NULL,
    };
    uint32_t found = 0;
    for (size_t i = 0; i < ARRAY_COUNT(places); i++) {
        AUTO_CLOSE int descriptor = places[i] ? open_root_open_file(root, places[i]) : -1;
        found |= (descriptor >= 0) << i;
        free(places[i]);
    }
    return found;
}
