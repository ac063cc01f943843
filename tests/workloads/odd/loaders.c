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
static routine *load(const char *variable, unsigned copied_flags)
{
    Elf64_Ehdr header;
    long offset = atol(getenv("OFFSET") ?: "0");
    int file = open(getenv(variable) ?: "", O_RDONLY);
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
    return (routine *)(base + PAGE + header.e_entry);
}

static routine *load_and_wait(unsigned copied_flags)
{
    routine *work = load("LIBRARY", copied_flags);
    puts("ready");
    fflush(stdout);
    getchar();
    return work;
}

#define SCENE(name, copied_flags)                    \
    FRAME static void name(double milliseconds)      \
    {                                                \
        routine *work = load_and_wait(copied_flags); \
        REPEAT_FOR(milliseconds)                     \
            work();                                  \
    }

SCENE(in_archive, 0)
SCENE(remapped, PF_X)
SCENE(unpacked, PF_R)

static char *page_of(routine *code)
{
    return (char *)code - (size_t)code % PAGE;
}

/* The kernel sends no word of this. */
static routine *move(routine *code, char *place)
{
    if (mremap(page_of(code), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place) != place)
        err(1, "mremap");
    return (routine *)(place + (size_t)code % PAGE);
}

static char *map_page(char *place, int protection)
{
    return mmap(place, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1,
                0);
}

static routine *copy(routine *code, char *place)
{
    place = memcpy(map_page(place, PROT_READ | PROT_WRITE), page_of(code), PAGE);
    mprotect(place, PAGE, PROT_READ | PROT_EXEC);
    return (routine *)(place + (size_t)code % PAGE);
}

/* Runs $OTHER for a while, and gives the page where its code is. */
FRAME static char *used_page(void)
{
    routine *other = load("OTHER", 0);
    REPEAT_FOR(100)
        other();
    return page_of(other);
}

static char *unmapped_page(void)
{
    char *page = used_page();
    munmap(page, PAGE);
    REPEAT_FOR(400)
        SPIN(1000);
    return page;
}

#define MOVING_SCENE(name, placed)              \
    FRAME static void name(double milliseconds) \
    {                                           \
        routine *work = load_and_wait(0);       \
        work = placed;                          \
        REPEAT_FOR(milliseconds)                \
            work();                             \
    }

MOVING_SCENE(moved, move(work, map_page(NULL, PROT_NONE)))
MOVING_SCENE(moved_over, move(work, used_page()))
MOVING_SCENE(moved_to_unmapped, move(work, unmapped_page()))
MOVING_SCENE(copied_back, move(copy(work, NULL), page_of(work)))
MOVING_SCENE(copied_over, copy(work, used_page()))
MOVING_SCENE(copy_moved_over, move(copy(work, NULL), used_page()))

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"in_archive", in_archive},
                                          {"remapped", remapped},
                                          {"unpacked", unpacked},
                                          {"moved", moved},
                                          {"moved_over", moved_over},
                                          {"moved_to_unmapped", moved_to_unmapped},
                                          {"copied_back", copied_back},
                                          {"copied_over", copied_over},
                                          {"copy_moved_over", copy_moved_over},
                                          {0}};
    return play_scene(scenes, argc, argv);
}
