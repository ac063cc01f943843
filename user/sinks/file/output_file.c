#include "sinks/file/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/text.h"
#include "host/invoking_user.h"

enum {
    MOST_LINKS = 40
};

/* A file being written beside the one whose name it will take. */
struct draft {
    int directory;
    int descriptor;
    char *final_name;
    char name[32];
    bool is_named;
};

static void draft_deinit(struct draft *draft)
{
    if (draft->is_named)
        unlinkat(draft->directory, draft->name, 0);
    close_descriptor(&draft->descriptor);
    close_descriptor(&draft->directory);
    free(draft->final_name);
}

#define DRAFT_EMPTY                       \
    {                                     \
        .directory = -1, .descriptor = -1 \
    }

/* Finds the directory and the name that a path leads to, through links that may dangle. */
static int draft_locate(struct draft *draft, const char *path)
{
    char target[PATH_MAX];
    if (snprintf(target, sizeof(target), "%s", path) >= (int)sizeof(target))
        return -ENAMETOOLONG;
    for (int links = 0; links < MOST_LINKS; links++) {
        char *slash = strrchr(target, '/');
        char *name = slash ? slash + 1 : target;
        free(draft->final_name);
        draft->final_name = must_strdup(name);
        *name = '\0';
        AUTO_CLOSE int previous = TAKE(draft->directory, -1);
        draft->directory = openat(previous < 0 ? AT_FDCWD : previous, slash ? target : ".",
                                  O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (draft->directory < 0)
            return -errno;
        if (!*draft->final_name)
            return -EISDIR;
        ssize_t length =
            readlinkat(draft->directory, draft->final_name, target, sizeof(target) - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : -errno;
        target[length] = '\0';
    }
    return -ELOOP;
}

static int draft_create(struct draft *draft, const char *path)
{
    int result = draft_locate(draft, path);
    if (result < 0)
        return result;
    uint64_t salt = getpid();
    (void)!getrandom(&salt, sizeof(salt), GRND_NONBLOCK);
    snprintf(draft->name, sizeof(draft->name), ".bpfprof-%016" PRIx64, salt);

    /* A file without a name leaves nothing behind if we are killed. Naming it takes /proc. */
    if (access("/proc/self/fd", F_OK) == 0)
        draft->descriptor = openat(draft->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (draft->descriptor >= 0)
        return 0;
    draft->descriptor =
        openat(draft->directory, draft->name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    draft->is_named = draft->descriptor >= 0;
    return draft->is_named ? 0 : -errno;
}

static int draft_publish(struct draft *draft)
{
    /* Some file systems only find out here that they are full. */
    if (fdatasync(draft->descriptor) < 0 && errno != EINVAL)
        return -errno;
    if (!draft->is_named) {
        AUTO_FREE char *link = must_format("/proc/self/fd/%d", draft->descriptor);
        if (linkat(AT_FDCWD, link, draft->directory, draft->name, AT_SYMLINK_FOLLOW) < 0)
            return -errno;
        draft->is_named = true;
    }
    if (renameat(draft->directory, draft->name, draft->directory, draft->final_name) < 0)
        return -errno;
    draft->is_named = false;
    return 0;
}

/* What is at the path now, which must be writable. The mode is 0 if there is nothing. */
static int inspect(const char *path, struct stat *status)
{
    if (stat(path, status) < 0) {
        status->st_mode = 0;
        return errno == ENOENT ? 0 : -errno;
    }
    if (S_ISDIR(status->st_mode))
        return -EISDIR;
    if (S_ISSOCK(status->st_mode) || S_ISBLK(status->st_mode))
        return -ENOTSUP;
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0 ? -errno : 0;
}

static bool is_stream(const struct stat *status)
{
    return status->st_mode && !S_ISREG(status->st_mode);
}

static int write_descriptor(int descriptor, output_writer *writer, const void *context)
{
    AUTO_CLOSE int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
    if (!stream)
        return -errno;
    copy = -1;
    int result = writer(stream, context);
    /* A failure in the middle leaves its errno nowhere else, so provoke it once more. */
    bool failed = ferror(stream);
    if (failed)
        fputc('\n', stream);
    if (fclose(stream) != 0)
        return -errno;
    return result == 0 && failed ? -EIO : result;
}

static int write_path(const char *path, output_writer *writer, const void *context)
{
    struct stat existing;
    int result = inspect(path, &existing);
    if (result < 0)
        return result;
    if (is_stream(&existing)) {
        AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
        return descriptor < 0 ? -errno : write_descriptor(descriptor, writer, context);
    }
    CLEANUP(draft_deinit) struct draft draft = DRAFT_EMPTY;
    result = draft_create(&draft, path);
    if (result < 0)
        return result;
    /* A private file stays private, and its owner keeps it where we may arrange that. */
    if (existing.st_mode)
        fchmod(draft.descriptor, existing.st_mode & 0777);
    result = write_descriptor(draft.descriptor, writer, context);
    if (result == 0)
        result = draft_publish(&draft);
    if (result == 0 && existing.st_mode)
        (void)!fchown(draft.descriptor, existing.st_uid, existing.st_gid);
    return result;
}

static int check_room(int descriptor)
{
    struct rlimit size;
    if (getrlimit(RLIMIT_FSIZE, &size) == 0 && !size.rlim_cur)
        return -EFBIG;
    return write(descriptor, "", 1) < 0 ? -errno : 0;
}

/* For a file that is not ours to write a trial byte to. Root may use what is reserved. */
static bool is_on_full_disk(int descriptor)
{
    struct stat status;
    struct statvfs disk;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           fstatvfs(descriptor, &disk) == 0 && disk.f_blocks &&
           !(geteuid() == 0 ? disk.f_bfree : disk.f_bavail);
}

static int check_path(const char *path)
{
    struct stat existing;
    int result = inspect(path, &existing);
    if (result < 0 || is_stream(&existing))
        return result;
    CLEANUP(draft_deinit) struct draft draft = DRAFT_EMPTY;
    result = draft_create(&draft, path) ?: check_room(draft.descriptor);
    struct stat directory;
    if (result < 0 || !existing.st_mode || fstat(draft.directory, &directory) < 0)
        return result;
    /* A single file mounted into a container cannot be renamed over. */
    struct statx details;
    if (statx(draft.directory, draft.final_name, 0, 0, &details) == 0 &&
        (details.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return -EBUSY;
    /* In a directory like /tmp, only an owner may replace a file. */
    uid_t self = geteuid();
    bool owns = self == 0 || self == existing.st_uid || self == directory.st_uid;
    return (directory.st_mode & S_ISVTX) && !owns ? -EPERM : 0;
}

static int describe(struct error *error, int code, const char *path, bool as_user)
{
    const char *advice = "";
    if (code == -ENOENT)
        advice = "; create its directory, or choose another path";
    else if (code == -EISDIR)
        advice = "; name a file in it";
    else if (code == -EBUSY)
        advice = "; it is a mount point, so mount its directory instead";
    else if (code == -ENOSPC || code == -EDQUOT)
        advice = "; free some space, or choose another path";
    else if ((code == -EACCES || code == -EPERM) && as_user)
        advice = "; under sudo, choose a path that you could write without it";
    else if (code == -EACCES || code == -EPERM || code == -EROFS)
        advice = "; choose a path in a directory that you may write to";
    return error_set(error, code, "cannot write %s: %s%s",
                     output_file_is_stdout(path) ? "to standard output" : path, strerror(-code),
                     advice);
}

/*
 * The descriptor that a path stands for, or -1. It is written as the shell opened it, and not
 * replaced. bpfprof's own descriptors all close on exec, which tells them from inherited ones.
 */
static int inherited_descriptor(const char *path)
{
    static const char prefix[] = "/dev/fd/";
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    if (!starts_with(path, prefix))
        return -1;
    char *end;
    unsigned long number = strtoul(path + strlen(prefix), &end, 10);
    bool is_number = end > path + strlen(prefix) && !*end && number <= INT_MAX;
    return is_number && fcntl((int)number, F_GETFD) == 0 ? (int)number : -1;
}

bool output_file_is_stdout(const char *path)
{
    return inherited_descriptor(path) == STDOUT_FILENO;
}

bool output_file_is_ordinary(const char *path)
{
    struct stat status;
    return inherited_descriptor(path) < 0 && (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}

bool output_file_is_terminal(const char *path)
{
    if (inherited_descriptor(path) >= 0)
        return isatty(inherited_descriptor(path));
    CLEANUP(user_rights_release) struct user_rights rights;
    struct stat status;
    if (user_rights_assume(&rights) < 0 || stat(path, &status) < 0 || !S_ISCHR(status.st_mode))
        return false;
    AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    return descriptor >= 0 && isatty(descriptor);
}

int output_file_check(const char *path, struct error *error)
{
    if (inherited_descriptor(path) >= 0)
        return is_on_full_disk(inherited_descriptor(path)) ? describe(error, -ENOSPC, path, false)
                                                           : 0;
    CLEANUP(user_rights_release) struct user_rights rights;
    int result = user_rights_assume(&rights);
    if (result == 0)
        result = check_path(path);
    return result < 0 ? describe(error, result, path, rights.assumed) : 0;
}

int output_file_write(const char *path, output_writer *writer, const void *context,
                      struct error *error)
{
    /* A reader that left, or a size limit, must cost this output and no other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    CLEANUP(user_rights_release) struct user_rights rights;
    int result = user_rights_assume(&rights);
    if (result == 0 && inherited_descriptor(path) >= 0) {
        fflush(stdout);
        result = write_descriptor(inherited_descriptor(path), writer, context);
    } else if (result == 0) {
        result = write_path(path, writer, context);
    }
    return result < 0 ? describe(error, result, path, rights.assumed) : 0;
}
