/* Unwind data that lies, loops or is absurdly costly. Usage: PROGRAM SCENE MILLISECONDS */
#include "work.h"

#ifdef __x86_64__
#define RETURN_IS_OWN_ADDRESS ".cfi_escape 0x16, 16, 2, 0x80, 0"
#define CFA_IS_OWN_SP ".cfi_def_cfa 7, 0"
#else
#define RETURN_IS_OWN_ADDRESS ".cfi_escape 0x16, 30, 3, 0x92, 32, 0"
#define CFA_IS_OWN_SP ".cfi_def_cfa 31, 0"
#endif

#define BURN_UNDER(directives, milliseconds)                  \
    do {                                                      \
        __asm__ volatile(".cfi_remember_state\n" directives); \
        BURN(milliseconds);                                   \
        __asm__ volatile(".cfi_restore_state");               \
    } while (0)

/* Each step leads back to the frame that it left. */
FRAME static void standing_still(double milliseconds)
{
    BURN_UNDER(CFA_IS_OWN_SP "\n" RETURN_IS_OWN_ADDRESS, milliseconds);
}

/* The CFA's expression jumps to itself. */
FRAME static void endless_expression(double milliseconds)
{
    BURN_UNDER(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff", milliseconds);
}

/* Nearly a megabyte of CFI comes before each of thousands of addresses. */
FRAME static void costly(double milliseconds)
{
    __asm__ volatile(".rept 450000\n.cfi_escape 0x2e, 0\n.endr\n" RETURN_IS_OWN_ADDRESS);
    REPEAT_FOR(milliseconds)
        for (int i = 0; i < 100; i++)
            __asm__ volatile(".rept 20000\nnop\n.endr");
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"standing_still", standing_still},
                                          {"endless_expression", endless_expression},
                                          {"costly", costly},
                                          {0}};
    return play_scene(scenes, argc, argv);
}
