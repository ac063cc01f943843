/*
 * Undescribed code that leaves the frame pointer alone, under an outer function that set it. The
 * true stack is main, SCENE, with_frame_pointer, middle, inner, the code.
 */
#include <alloca.h>
#include <sys/mman.h>

#include "work.h"

typedef void counter(long count);

/* It ends in a computed jump, so no rule can be inferred for it. */
extern const char count_down[], count_down_end[];
__asm__(".text\n.type count_down, %function\ncount_down:\n"
#ifdef __x86_64__
        "1: dec %rdi\njnz 1b\npop %rax\njmp *%rax\n"
#else
        "1: subs x0, x0, 1\nb.ne 1b\nmov x1, x30\nbr x1\n"
#endif
        "count_down_end:\n.size count_down, . - count_down");

FRAME static void inner(counter *code)
{
    code(10000000);
}

FRAME static void middle(counter *code)
{
    inner(code);
}

FRAME static void with_frame_pointer(counter *code, size_t size)
{
    __asm__ volatile("" ::"r"(alloca(size)) : "memory");
    middle(code);
}

static void (*volatile through_pointer)(counter *, size_t) = with_frame_pointer;

FRAME static void in_file(double milliseconds)
{
    REPEAT_FOR(milliseconds)
        through_pointer((counter *)count_down, 100);
}

FRAME static void generated(double milliseconds)
{
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, count_down_end - count_down);
    __builtin___clear_cache(code, code + 4096);
    REPEAT_FOR(milliseconds)
        through_pointer((counter *)code, 100);
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"in_file", in_file}, {"generated", generated}, {0}};
    return play_scene(scenes, argc, argv);
}
