/* downloads FILE: sends a file from the disk to a slow reader's socket, in each of three ways. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "work.h"

enum {
    SIZE = 1 << 20,
    PIECE = 64 << 10,
    ROUNDS = 10,
};

FRAME static void by_sendfile(int file, int socket)
{
    sendfile(socket, file, &(off_t){0}, SIZE);
}

FRAME static void by_splice(int file, int socket)
{
    int ends[2];
    if (pipe(ends) < 0)
        abort();
    for (off_t offset = 0; splice(file, &offset, ends[1], NULL, PIECE, 0) > 0;)
        splice(ends[0], NULL, socket, NULL, PIECE, 0);
    close(ends[0]);
    close(ends[1]);
}

FRAME static void by_mapping(int file, int socket)
{
    char *bytes = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, file, 0);
    send(socket, bytes, SIZE, 0);
    munmap(bytes, SIZE);
}

static void read_slowly(int socket)
{
    static char piece[PIECE];
    while (read(socket, piece, sizeof(piece)) > 0)
        usleep(500);
}

int main(int argc, char **argv)
{
    static void (*const ways[])(int, int) = {by_sendfile, by_splice, by_mapping};
    static const char contents[SIZE];
    int ends[2];
    if (argc < 2 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return 1;
    if (fork() == 0) {
        close(ends[0]);
        read_slowly(ends[1]);
        return 0;
    }
    for (int round = 0; round < 3 * ROUNDS; round++) {
        /* A new file each time, since pages that the socket still holds cannot be evicted. */
        unlink(argv[1]);
        int file = open(argv[1], O_RDWR | O_CREAT, 0600);
        if (write(file, contents, SIZE) != SIZE || fsync(file) < 0)
            return 1;
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        ways[round % 3](file, ends[0]);
        close(file);
    }
    return 0;
}
