/*
 * Allocates known amounts. Each scene prints, for each of its functions, a line with the objects
 * and bytes that it allocated and those that it kept.
 *
 * usage: allocations SCENE ROUNDS [wait]
 */
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

#define USE(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")
#define ALL_ADDRESSES ((1ULL << 48) - (1 << 24))

enum {
    KEPT_ONE_IN = 4,
    MAPPING_SIZE = 1 << 18,
    LARGE_SIZE = 40 << 20, /* every allocator maps this, or grows for it */
};

static struct tally {
    const char *name;
    long objects, bytes, kept_objects, kept_bytes;
} tallies[32];

static struct tally *tally_of(const char *name)
{
    struct tally *tally = tallies;
    while (tally->name && tally->name != name)
        tally++;
    tally->name = name;
    return tally;
}

/* Returns whether this one is to be kept. */
static int count(const char *name, size_t size, long kept_one_in, size_t kept_size)
{
    struct tally *tally = tally_of(name);
    int is_kept = kept_one_in && tally->objects % kept_one_in == 0;
    tally->objects++;
    tally->bytes += (long)size;
    tally->kept_objects += is_kept;
    tally->kept_bytes += is_kept ? (long)kept_size : 0;
    return is_kept;
}

#define ALLOCATOR(name, size, kept_one_in, call)         \
    FRAME static void name(void)                         \
    {                                                    \
        void *block = (call);                            \
        USE(block);                                      \
        if (!count(__func__, size, kept_one_in, (size))) \
            free(block);                                 \
    }

static inline __attribute__((always_inline)) void *aligned_by_posix(size_t size)
{
    void *block;
    return posix_memalign(&block, 128, size) ? NULL : block;
}

static void *volatile nothing;

ALLOCATOR(by_malloc, 100, KEPT_ONE_IN, malloc(100))
ALLOCATOR(by_middling_malloc, 5000, KEPT_ONE_IN, malloc(5000))
ALLOCATOR(by_calloc, 240, KEPT_ONE_IN, calloc(10, 24))
ALLOCATOR(by_realloc_of_nothing, 72, KEPT_ONE_IN, realloc(nothing, 72))
ALLOCATOR(by_memalign, 200, KEPT_ONE_IN, memalign(64, 200))
ALLOCATOR(by_aligned_alloc, 512, KEPT_ONE_IN, aligned_alloc(256, 512))
ALLOCATOR(by_posix_memalign, 300, KEPT_ONE_IN, aligned_by_posix(300))
ALLOCATOR(by_valloc, 700, KEPT_ONE_IN, valloc(700))
ALLOCATOR(by_large_malloc, LARGE_SIZE, 2, malloc(LARGE_SIZE))
ALLOCATOR(most, 48, 0, malloc(48))
ALLOCATOR(least, 160, 0, malloc(160))
ALLOCATOR(leaks, 200, 1, malloc(200))

FRAME static void *before_realloc(void)
{
    count(__func__, 40, 0, 0);
    void *block = malloc(40);
    USE(block);
    return block;
}

ALLOCATOR(by_realloc, 900, KEPT_ONE_IN, realloc(before_realloc(), 900))

/* Of those that it keeps, it unmaps the middle half. */
FRAME static void by_mmap(void)
{
    char *start = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (count(__func__, MAPPING_SIZE, KEPT_ONE_IN, MAPPING_SIZE / 2))
        munmap(start + MAPPING_SIZE / 4, MAPPING_SIZE / 2);
    else
        munmap(start, MAPPING_SIZE);
}

FRAME static void *before_mremap(void)
{
    count(__func__, MAPPING_SIZE, 0, 0);
    return mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
}

FRAME static void by_mremap(void)
{
    void *start = mremap(before_mremap(), MAPPING_SIZE, 2 * MAPPING_SIZE, MREMAP_MAYMOVE);
    if (!count(__func__, 2 * MAPPING_SIZE, KEPT_ONE_IN, 2 * MAPPING_SIZE))
        munmap(start, 2 * MAPPING_SIZE);
}

/* None of these gets any memory. */
FRAME static void in_vain(void)
{
    void *block = NULL;
    tally_of(__func__);
    USE(malloc(ALL_ADDRESSES));
    USE(posix_memalign(&block, 3, 100));
    USE(mmap(NULL, MAPPING_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0));
    free(nothing);
}

FRAME static void *forms(void *rounds)
{
    for (long round = 0; round < *(long *)rounds; round++) {
        by_malloc();
        by_middling_malloc();
        by_calloc();
        by_realloc_of_nothing();
        by_realloc();
        by_memalign();
        by_aligned_alloc();
        by_posix_memalign();
        by_valloc();
        by_mmap();
        by_mremap();
    }
    for (int i = 0; i < 4; i++)
        by_large_malloc();
    in_vain();
    return NULL;
}

FRAME static void churn(long round)
{
    size_t size = 16 + round * 37 % 2000;
    void *block = malloc(size);
    USE(block);
    count(__func__, size, 0, 0);
    free(block);
}

/* Three bytes under `most` for each under `least`, and a leak of a thousandth of all. */
FRAME static void *busy(void *rounds)
{
    for (long round = 0; round < *(long *)rounds; round++) {
        for (int i = 0; i < 10; i++)
            most();
        least();
        churn(round);
        if (round % 100 == 0)
            leaks();
    }
    return NULL;
}

#ifdef __GLIBC__
static ucontext_t outside;
static ucontext_t inside;
static jmp_buf landing;

FRAME static void jumps_out(void)
{
    by_calloc();
    longjmp(landing, 1);
}

FRAME static void coroutine(void)
{
    for (;;) {
        by_malloc();
        swapcontext(&inside, &outside);
    }
}

FRAME static void *jumps(void *rounds)
{
    static char stack[1 << 16];
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&inside, coroutine, 0);
    for (volatile long round = 0; round < *(long *)rounds; round++) {
        swapcontext(&outside, &inside);
        if (!setjmp(landing))
            jumps_out();
    }
    return NULL;
}
#else
#define jumps NULL
#endif

static void *release(void *blocks)
{
    for (void **block = blocks, **next; block; block = next) {
        next = *block;
        free(block);
    }
    return NULL;
}

FRAME static void *for_another_thread(void *next)
{
    void **block = malloc(1000);
    count(__func__, 1000, 0, 0);
    *block = next;
    return block;
}

FRAME static void *handed_over(void *rounds)
{
    void *blocks = NULL;
    for (long round = 0; round < *(long *)rounds; round++)
        blocks = for_another_thread(blocks);
    pthread_t thread;
    if (pthread_create(&thread, NULL, release, blocks) == 0)
        pthread_join(thread, NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void *(*play)(void *rounds);
    } scenes[] = {{"forms", forms}, {"busy", busy}, {"jumps", jumps}, {"handed_over", handed_over}};
    static char buffer[4096];
    setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
    if (argc < 3 || (argc > 3 && (puts("ready") < 0 || fflush(stdout) || read(0, buffer, 1) < 0)))
        return 2;
    long rounds = strtol(argv[2], NULL, 10);
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
        if (strstr(argv[1], scenes[i].name))
            scenes[i].play(&rounds);
    for (const struct tally *tally = tallies; tally->name; tally++)
        printf("%s %ld %ld %ld %ld\n", tally->name, tally->objects, tally->bytes,
               tally->kept_objects, tally->kept_bytes);
    return 0;
}
