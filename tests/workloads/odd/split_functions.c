/*
 * Functions that GCC splits into a test, which it inlines, and a part.
 * Usage: PROGRAM MILLISECONDS
 */
#include "../work.h"

static volatile long total;
static volatile int is_wanted = 1;

/* The numbers differ, or the parts would be folded into one. */
#define BULK(rounds)                                           \
    for (int i = 0; i < (rounds); i++)                         \
        total += i;                                            \
    if (total == 1)                                            \
        printf("%ld %ld %ld %ld", total, total, total, total); \
    if (total == 2)                                            \
    printf("%ld %ld %ld %ld.", total, total, total, total)

static void called_in_part(int wanted)
{
    if (__builtin_expect(!wanted, 1))
        return;
    BULK(20000);
}

/* With no other caller, its part is inlined back. */
void put_together(int wanted)
{
    if (__builtin_expect(!wanted, 1))
        return;
    BULK(30000);
}

static void recursive(int depth)
{
    if (__builtin_expect(!depth, 1))
        return;
    BULK(40000);
    recursive(depth - 1);
}

/* Every place in these is the same. */
#define DEFINE_PAIR                                                        \
    static inline __attribute__((always_inline)) void inner_of_macro(void) \
    {                                                                      \
        SPIN(50000);                                                       \
    }                                                                      \
    FRAME static void outer_of_macro(void)                                 \
    {                                                                      \
        inner_of_macro();                                                  \
    }
DEFINE_PAIR

FRAME static void caller(void)
{
    void (*volatile by_pointer[])(int) = {put_together, called_in_part};
    called_in_part(is_wanted);
    called_in_part(is_wanted);
    called_in_part(is_wanted);
    by_pointer[0](is_wanted);
    by_pointer[1](is_wanted);
    recursive(3 * is_wanted);
    recursive(3 * is_wanted);
    outer_of_macro();
}

FRAME int main(int argc, char **argv)
{
    REPEAT_FOR(argc > 1 ? atof(argv[1]) : 0)
        caller();
    return 0;
}
