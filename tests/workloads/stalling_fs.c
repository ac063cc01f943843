/*
 * A FUSE file system with one file, /file, which has the contents of FILE. It prints a line when it
 * is mounted. After SIGUSR1, the operations that are named never return.
 * Usage: PROGRAM FILE MOUNT-POINT getattr,open,read,flush
 */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int contents;
static const char *stalling_operations;
static volatile sig_atomic_t is_stalled;

static void stall(int signal_number)
{
    (void)signal_number;
    is_stalled = 1;
    (void)!write(STDOUT_FILENO, "\n", 1);
}

static void pass(const char *operation)
{
    while (is_stalled && strstr(stalling_operations, operation))
        pause();
}

static void *start(struct fuse_conn_info *connection, struct fuse_config *config)
{
    connection->want &= ~FUSE_CAP_AUTO_INVAL_DATA;
    config->attr_timeout = config->entry_timeout = 0;
    config->kernel_cache = 1;
    (void)!write(STDOUT_FILENO, "\n", 1);
    return NULL;
}

static int get_status(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)file;
    pass("getattr");
    if (strcmp(path, "/") == 0)
        return stat("/", status);
    return strcmp(path, "/file") == 0 ? fstat(contents, status) : -ENOENT;
}

static int open_file(const char *path, struct fuse_file_info *file)
{
    (void)path, (void)file;
    pass("open");
    return 0;
}

static int read_file(const char *path, char *buffer, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    (void)path, (void)file;
    pass("read");
    return (int)pread(contents, buffer, size, offset);
}

static int flush_file(const char *path, struct fuse_file_info *file)
{
    (void)path, (void)file;
    pass("flush");
    return 0;
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {.init = start,
                                                      .getattr = get_status,
                                                      .open = open_file,
                                                      .read = read_file,
                                                      .flush = flush_file};
    if (argc != 4 || (contents = open(argv[1], O_RDONLY)) < 0)
        return 2;
    stalling_operations = argv[3];
    signal(SIGUSR1, stall);
    char *arguments[] = {argv[0], "-f", "-oallow_other", argv[2], NULL};
    return fuse_main(4, arguments, &operations, NULL);
}
