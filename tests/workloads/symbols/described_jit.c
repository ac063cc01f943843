/*
 * A JIT whose code only its jitdump's unwind records can unwind: `described_jit MODE MILLISECONDS`.
 * Its functions have no frame pointer, and leave by a call of longjmp, so that no path shows a
 * return. `first` runs, then `second` in the same place with a larger frame, then that one moved.
 * The modes: `true`, `register` (the frame is found from a saved register), `late` (all is written
 * only once `first` has run for a while), `wrong` and `absent`.
 */
#include <fcntl.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

static const char *mode;
static long milliseconds;
static FILE *dump;
static jmp_buf way_out;
static volatile long sink;

static int is_mode(const char *name)
{
    return strcmp(mode, name) == 0;
}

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
        longjmp(way_out, 1);                                                  \
    }

PHASE(unwritten)
PHASE(phase_one)
PHASE(phase_two)
PHASE(phase_three)

static void put_record(uint64_t type, const void *body, size_t size, const void *rest,
                       size_t rest_size)
{
    fwrite((uint64_t[]){type | (16 + size + rest_size) << 32, now(CLOCK_MONOTONIC)}, 16, 1, dump);
    fwrite(body, size, 1, dump);
    fwrite(rest, rest_size, 1, dump);
}

enum {
    CODE_SIZE = 20
};

/* As V8 and CPython write it: the .eh_frame, which is taken to follow the code, then its header. */
static void describe(uint8_t frame_size)
{
    struct {
        uint32_t common_length, common_id;
        uint8_t common[16];
        uint32_t length, distance;
        int32_t start, size;
        uint8_t program[16];
        uint8_t header[20];
    } data = {20,
              0,
              {1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1},
              28,
              28,
              -24 - 32,
              CODE_SIZE,
              {0, 0x44, 0x0e, frame_size + 8},
              {1, 0x1b, 3, 0x3b}};
    if (is_mode("register"))
        memcpy(data.program + 4, (uint8_t[]){0x43, 0x0d, 13}, 3);
    put_record(4, (uint64_t[]){sizeof(data), sizeof(data.header), 0}, 24, &data, sizeof(data));
}

static void generate(uint8_t *place, const char *name, uint8_t frame_size)
{
    struct {
        char name[8];
        uint8_t code[CODE_SIZE];
    } function = {"",
                  {
                      0x48, 0x83, 0xec, frame_size, /* sub $frame_size, %rsp */
                      0x49, 0x89, 0xe5,             /* mov %rsp, %r13 */
                      0x31, 0xed,                   /* xor %ebp, %ebp */
                      0xff, 0xd7,                   /* call *%rdi */
                      0xeb, 0xfc,                   /* jmp back to the call */
                  }};
    memcpy(place, function.code, CODE_SIZE);
    if (!name)
        return;
    snprintf(function.name, sizeof(function.name), "%s", name);
    if (!is_mode("absent"))
        describe(is_mode("wrong") ? frame_size - 16 : frame_size);
    uint64_t start = (uintptr_t)place;
    put_record(0, (uint64_t[]){0, start, start, CODE_SIZE, 0}, 40, &function, sizeof(function));
}

/* So that no return address of an earlier call is left in the generated frame. */
KEPT static void wipe_stack(void)
{
    char below[512];
    explicit_bzero(below, sizeof(below));
}

KEPT static void enter(uint8_t *place, void (*phase)(void))
{
    if (setjmp(way_out))
        return;
    wipe_stack();
    ((void (*)(void (*)(void)))place)(phase);
    sink++;
}

int main(int argc, char **argv)
{
    char path[64];
    mode = argv[1];
    milliseconds = argc > 2 ? atol(argv[2]) : 100;
    snprintf(path, sizeof(path), "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    if (!dump ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        return 1;
    fwrite((uint32_t[10]){0x4a695444, 1, 40}, 40, 1, dump);
    uint8_t *place =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    generate(place, "first", 40);
    if (is_mode("late"))
        enter(place, unwritten);
    fflush(dump);
    if (is_mode("late"))
        usleep(600000);
    enter(place, phase_one);
    generate(place, "second", 104);
    fflush(dump);
    enter(place, phase_two);
    uint64_t start = (uintptr_t)place;
    generate(place + 256, NULL, 104);
    put_record(1, (uint64_t[]){0, start + 256, start, start + 256, CODE_SIZE, 0}, 48, "", 0);
    fflush(dump);
    enter(place + 256, phase_three);
    return 0;
}
