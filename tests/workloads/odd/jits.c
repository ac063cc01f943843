/* Small JITs for x86-64, which name their code in a perf map. Usage: PROGRAM SCENE MILLISECONDS */
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../work.h"

enum {
    PAGE = 4096,
    BLOCK = 16 * PAGE,
    LEAD = 8,
};

#define ENTER "\x55\x48\x89\xe5"                    /* push rbp; mov rbp, rsp */
#define LEAVE "\x5d\xc3"                            /* pop rbp; ret */
#define CALL_FIRST "\x48\x87\xfe\xff\xd6"           /* xchg rsi, rdi; call rsi */
#define COUNT_DOWN "\xb9\0\0\x08\0\xff\xc9\x75\xfc" /* mov ecx, 1 << 19; dec ecx; jnz */
#define TAKE(size) "\x48\x83\xec" size              /* sub rsp, size */
#define GIVE_BACK(size) "\x48\x83\xc4" size         /* add rsp, size */
#define RETURN "\xc3"
#define POP_R11 "\x41\x5b"
#define JUMP_TO_R11 "\x41\xff\xe3"
#define PUSH_OUTER_RETURN "\xff\x75\x08" /* push [rbp + 8] */
#define SKIP_IF_ZERO(size) "\x74" size
#define CALL_RAX "\xff\xd0"
#define CALL_BACK(distance) "\xe8" distance "\xff\xff\xff"

typedef void code(void *first, void *second);

static void *map(void *place, int protection, int descriptor, off_t offset)
{
    int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void *memory = mmap(place, BLOCK, protection, flags, descriptor, offset);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memory;
}

static void announce(const char *name, const void *start, size_t size)
{
    static FILE *perf_map;
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    if (!perf_map && (perf_map = fopen(path, "w")))
        puts(path);
    fprintf(perf_map, "%lx %zx %s\n", (unsigned long)start, size, name);
    fflush(perf_map);
}

static int code_file = -1;

/* With a file, a block has a view to write and one to run, and each page moves the file's time. */
static code *emit(const char *name, const char *bytes, size_t size)
{
    static char *writable;
    static char *executable;
    static off_t used;
    size_t offset = used % BLOCK;
    if (!offset) {
        writable =
            map(NULL, PROT_READ | PROT_WRITE | (code_file < 0 ? PROT_EXEC : 0), code_file, used);
        executable = code_file < 0 ? writable : map(NULL, PROT_READ | PROT_EXEC, code_file, used);
    }
    used += PAGE;
    memcpy(writable + offset, bytes, size);
    announce(name, executable + offset, size);
    return (code *)(executable + offset);
}

#define EMIT(name, bytes) emit(name, bytes, sizeof(bytes) - 1)

/* Code is made some rounds before it runs, so the file changes between a mapping and its sample. */
FRAME static void dual_mapped(double milliseconds)
{
    code_file = memfd_create("generated-code", 0);
    if (code_file < 0 || ftruncate(code_file, 1 << 30))
        err(1, "memfd");
    code *outer = EMIT("jit_outer", ENTER CALL_FIRST LEAVE);
    code *queue[LEAD] = {0};
    int slot = 0;
    REPEAT_FOR(milliseconds) {
        for (int i = 0; queue[slot] && i < 8; i++)
            outer(queue[slot], NULL);
        queue[slot] = EMIT("jit_inner", ENTER COUNT_DOWN LEAVE);
        slot = (slot + 1) % LEAD;
    }
}

FRAME static void leaf(void)
{
    SPIN(300000);
}

/* As CPython 3.12's are. */
FRAME static void stubs(double milliseconds)
{
    code *outer = EMIT("jit_outer", TAKE("\x08") CALL_FIRST GIVE_BACK("\x08") RETURN);
    code *inner = EMIT("jit_inner", TAKE("\x18") CALL_FIRST GIVE_BACK("\x18") RETURN);
    REPEAT_FOR(milliseconds)
        outer(inner, leaf);
}

/* The frame pointer is the caller's, and leads past it. */
FRAME static void frameless_leaf(double milliseconds)
{
    code *outer = EMIT("jit_outer", ENTER COUNT_DOWN CALL_FIRST LEAVE);
    code *inner = EMIT("jit_inner", COUNT_DOWN RETURN);
    REPEAT_FOR(milliseconds)
        outer(inner, NULL);
}

/* The stub takes its return address off the stack, and the frame pointer leads past its caller. */
FRAME static void popped_return(double milliseconds)
{
    code *outer = EMIT("jit_outer", ENTER CALL_FIRST LEAVE);
    code *inner = EMIT("jit_inner", POP_R11 COUNT_DOWN JUMP_TO_R11);
    REPEAT_FOR(milliseconds)
        outer(inner, NULL);
}

/*
 * Its stack has an old return address on top, which the next stub's return would take for its
 * caller's. The call that leads there is never made, and would never return.
 */
FRAME static void guarded(double milliseconds)
{
    code *outer = EMIT("jit_outer", ENTER CALL_FIRST LEAVE);
    code *inner = EMIT("jit_inner", PUSH_OUTER_RETURN COUNT_DOWN SKIP_IF_ZERO("\x03")
                                        CALL_RAX RETURN CALL_BACK("\xfa") GIVE_BACK("\x08") RETURN);
    announce("jit_stub",
             (char *)inner + sizeof(PUSH_OUTER_RETURN COUNT_DOWN SKIP_IF_ZERO("\x03") CALL_RAX) - 1,
             1);
    REPEAT_FOR(milliseconds)
        outer(inner, NULL);
}

/* One address has the same loop in frames of different sizes, one after another. */
FRAME static void rewritten(double milliseconds)
{
    static const char first[] = TAKE("\x18") COUNT_DOWN GIVE_BACK("\x18") RETURN;
    static const char second[] = TAKE("\x08") COUNT_DOWN GIVE_BACK("\x08") RETURN;
    code *outer = EMIT("jit_outer", TAKE("\x08") CALL_FIRST GIVE_BACK("\x08") RETURN);
    code *inner = EMIT("jit_inner", second);
    for (int round = 0; round < 4; round++) {
        memcpy(inner, round % 2 ? second : first, sizeof(first));
        REPEAT_FOR(milliseconds / 4)
            outer(inner, NULL);
    }
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"dual_mapped", dual_mapped},
                                          {"stubs", stubs},
                                          {"frameless_leaf", frameless_leaf},
                                          {"rewritten", rewritten},
                                          {"popped_return", popped_return},
                                          {"guarded", guarded},
                                          {0}};
    return play_scene(scenes, argc, argv);
}
