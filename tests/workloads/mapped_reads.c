/* mapped_reads ROUNDS FILE [FILE]: waits for the disk in page faults, on each file in turn. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

FRAME static void reads_first(const volatile char *page)
{
    (void)*page;
}

FRAME static void reads_second(const volatile char *page)
{
    (void)*page;
}

static void read_from_disk(const char *path, void (*reads)(const volatile char *))
{
    int file = open(path, O_RDONLY);
    char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
    if (page == MAP_FAILED)
        abort();
    madvise(page, 1, MADV_RANDOM);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    reads(page);
    munmap(page, 1);
    close(file);
}

int main(int argc, char **argv)
{
    for (long rounds = argc > 2 ? strtol(argv[1], NULL, 10) : 0; rounds > 0; rounds--) {
        read_from_disk(argv[2], reads_first);
        if (argc > 3)
            read_from_disk(argv[3], reads_second);
    }
    return 0;
}
