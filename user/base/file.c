#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

/* Merely opening a device can set it off, so this looks first. */
int file_reopen_regular(int opened)
{
    if (opened < 0)
        return -errno;
    AUTO_CLOSE int handle = opened;
    struct stat status;
    if (fstat(handle, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EINVAL;
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, a lease held by the file's owner would stall the open. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return descriptor < 0 ? -errno : descriptor;
}

int file_open_regular(const char *path)
{
    return file_reopen_regular(open(path, O_PATH | O_CLOEXEC));
}

int file_status(int descriptor, struct stat *status)
{
    *status = (struct stat){0};
    return syscall(SYS_fstat, descriptor, status) < 0 ? -errno : 0;
}

bool file_has_changed(int descriptor, const struct stat *earlier)
{
    struct stat now;
    return file_status(descriptor, &now) < 0 || now.st_size != earlier->st_size ||
           now.st_mtim.tv_sec != earlier->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != earlier->st_mtim.tv_nsec;
}

int file_read_all(int descriptor, size_t limit, byte_vector *contents)
{
    contents->count = 0;
    for (;;) {
        vector_reserve(contents, contents->count + 16384);
        ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, contents->items + contents->count,
                                              contents->capacity - contents->count - 1));
        if (got < 0)
            return -errno;
        contents->count += got;
        contents->items[contents->count] = '\0';
        if (contents->count > limit)
            return -EFBIG;
        if (got == 0)
            return 0;
    }
}

int file_read_path(const char *path, size_t limit, byte_vector *contents)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return descriptor < 0 ? -errno : file_read_all(descriptor, limit, contents);
}

int file_read_line(const char *path, char *line, size_t size)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = descriptor < 0 ? -1 : read(descriptor, line, size - 1);
    if (got < 0) {
        line[0] = '\0';
        return -errno;
    }
    line[got > 0 && line[got - 1] == '\n' ? got - 1 : got] = '\0';
    return 0;
}

int file_read_number(const char *path, long *number)
{
    char line[32];
    int result = file_read_line(path, line, sizeof(line));
    if (result < 0)
        return result;
    char *end;
    long value = strtol(line, &end, 10);
    if (end == line)
        return -EINVAL;
    *number = value;
    return 0;
}

int file_write_all(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)data + done, size - done));
        if (written < 0)
            return -errno;
        done += written;
    }
    return 0;
}

static ssize_t append_to_vector(void *bytes, const char *data, size_t size)
{
    vector_append((byte_vector *)bytes, data, size);
    return (ssize_t)size;
}

FILE *file_open_vector(byte_vector *bytes)
{
    return must_have(fopencookie(bytes, "w", (cookie_io_functions_t){.write = append_to_vector}));
}
