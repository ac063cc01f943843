/*
 * mapped_files ROUNDS FILE [FILE]: waits for the disk through a mapping of each file in turn, in a
 * page fault and in msync. It writes back what it read.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

enum {
    /* So that the kernel's tree of them has several levels. */
    OTHER_MAPPINGS = 2000
};

FRAME static void reads_first(volatile char *page)
{
    *page = *page;
}

FRAME static void reads_second(volatile char *page)
{
    *page = *page;
}

FRAME static void syncs_first(char *page)
{
    msync(page, 1, MS_SYNC);
}

FRAME static void syncs_second(char *page)
{
    msync(page, 1, MS_SYNC);
}

static void use_file(const char *path, char *page, void (*reads)(volatile char *),
                     void (*syncs)(char *))
{
    int file = open(path, O_RDWR);
    if (mmap(page, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != page)
        abort();
    madvise(page, 1, MADV_RANDOM);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    reads(page);
    syncs(page);
    if (mmap(page, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0) != page)
        abort();
    close(file);
}

int main(int argc, char **argv)
{
    size_t size = getpagesize();
    char *pages = mmap(NULL, OTHER_MAPPINGS * size, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    for (size_t i = 0; i < OTHER_MAPPINGS; i += 2)
        mprotect(pages + i * size, size, PROT_READ);
    for (long rounds = argc > 2 ? strtol(argv[1], NULL, 10) : 0; rounds > 0; rounds--) {
        char *page = pages + rounds * 37 % OTHER_MAPPINGS * size;
        use_file(argv[2], page, reads_first, syncs_first);
        if (argc > 3)
            use_file(argv[3], page, reads_second, syncs_second);
    }
    return 0;
}
