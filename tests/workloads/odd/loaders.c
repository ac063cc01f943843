/*
 * Runs the entry point of $LIBRARY, which starts at $OFFSET of that file, from unusual memory. It
 * prints a line when it is ready, and waits for one. Usage: PROGRAM SCENE MILLISECONDS
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../work.h"

enum {
    PAGE = 4096
};

typedef void routine(void);

/* Segments that have any of the flags are read into anonymous memory, and the others mapped. */
static routine *load(unsigned copied_flags)
{
    Elf64_Ehdr header;
    long offset = atol(getenv("OFFSET") ?: "0");
    int file = open(getenv("LIBRARY") ?: "", O_RDONLY);
    char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pread(file, &header, sizeof(header), offset) < 0)
        err(1, "library");
    for (int i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (pread(file, &segment, sizeof(segment), offset + header.e_phoff + i * sizeof(segment)) <
                0 ||
            segment.p_type != PT_LOAD)
            continue;
        size_t slack = segment.p_vaddr % PAGE;
        char *start = base + PAGE + segment.p_vaddr - slack;
        size_t size = segment.p_filesz + slack;
        off_t position = offset + segment.p_offset - slack;
        int protection = PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0);
        if (segment.p_flags & copied_flags
                ? mprotect(start, size, PROT_WRITE) || pread(file, start, size, position) < 0 ||
                      mprotect(start, size, protection)
                : mmap(start, size, protection, MAP_PRIVATE | MAP_FIXED, file, position) != start)
            err(1, "segment");
    }
    puts("ready");
    fflush(stdout);
    getchar();
    return (routine *)(base + PAGE + header.e_entry);
}

#define SCENE(name, copied_flags)               \
    FRAME static void name(double milliseconds) \
    {                                           \
        routine *work = load(copied_flags);     \
        REPEAT_FOR(milliseconds)                \
            work();                             \
    }

SCENE(in_archive, 0)
SCENE(remapped, PF_X)
SCENE(unpacked, PF_R)

/* The kernel sends no word of this. */
FRAME static void moved(double milliseconds)
{
    char *work = (char *)load(0);
    char *page = work - (size_t)work % PAGE;
    char *place = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place) != place)
        err(1, "mremap");
    REPEAT_FOR(milliseconds)
        ((routine *)(place + (work - page)))();
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"in_archive", in_archive},
                                          {"remapped", remapped},
                                          {"unpacked", unpacked},
                                          {"moved", moved},
                                          {0}};
    return play_scene(scenes, argc, argv);
}
