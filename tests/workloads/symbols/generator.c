/*
 * A tiny JIT: `generator map|dump MILLISECONDS`. Three times over it generates a function that
 * calls back into native code: `first`, then `second` in the same place, then `second` moved
 * elsewhere. It describes them in /tmp/perf-PID.map or in ./jit-PID.dump. With `none` it describes
 * nothing.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

/* Sets up a frame, calls its first argument and returns. */
#ifdef __x86_64__
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static long milliseconds;
static int map = -1;
static int dump = -1;
static volatile long sink;

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

#define PHASE(name)                                                           \
    KEPT static void name(void)                                               \
    {                                                                         \
        uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000; \
        while (now(CLOCK_THREAD_CPUTIME_ID) < end)                            \
            for (int i = 0; i < 200000; i++)                                  \
                sink += __LINE__;                                             \
    }

PHASE(phase_one)
PHASE(phase_two)
PHASE(phase_three)

static void put(const void *data, size_t size)
{
    if (dump >= 0 && write(dump, data, size) < 0)
        exit(1);
}

static void put_record(uint64_t type, const uint64_t *words, size_t size, const char *text,
                       size_t extra_size)
{
    size_t text_size = text ? strlen(text) + 1 : 0;
    put((uint64_t[]){type | (16 + size + text_size + extra_size) << 32, now(CLOCK_MONOTONIC)}, 16);
    put(words, size);
    put(text, text_size);
}

static void generate(char *place, const char *name, uint64_t line)
{
    uint64_t start = (uintptr_t)place;
    memcpy(place, code, sizeof(code));
    __builtin___clear_cache(place, place + sizeof(code));
    if (!name)
        return;
    if (map >= 0)
        dprintf(map, "%lx %zx %s\n", start, sizeof(code), name);
    put_record(2, (uint64_t[]){start, 1, start, line}, 32, "script.toy", 0);
    put_record(0, (uint64_t[]){0, start, start, sizeof(code), line}, 40, name, sizeof(code));
    put(code, sizeof(code));
}

KEPT static void enter(char *place, void (*phase)(void))
{
    ((void (*)(void (*)(void)))place)(phase);
    sink++;
}

int main(int argc, char **argv)
{
    char path[64];
    milliseconds = argc > 2 ? atol(argv[2]) : 100;
    if (strcmp(argv[1], "map") == 0) {
        snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
        map = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    } else if (strcmp(argv[1], "dump") == 0) {
        snprintf(path, sizeof(path), "jit-%d.dump", getpid());
        dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
        put((uint32_t[10]){0x4a695444, 1, 40}, 40);
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
            return 1;
    }
    /* At a fixed address, so that a test can write the map itself. */
    char *place = mmap((void *)0x50000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    generate(place, "first", 11);
    enter(place, phase_one);
    generate(place, "second", 22);
    enter(place, phase_two);
    uint64_t start = (uintptr_t)place;
    generate(place + 256, NULL, 0);
    put_record(1, (uint64_t[]){0, start + 256, start, start + 256, sizeof(code), 22}, 48, NULL, 0);
    enter(place + 256, phase_three);
    return 0;
}
