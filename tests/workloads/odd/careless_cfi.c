/*
 * Unwind data that does not match its code. The true stack is main, SCENE, outer, middle, and then
 * the function in assembly. Usage: PROGRAM SCENE MILLISECONDS
 */
#include "routines.h"

routine after_epilogue, silent_push, too_large, silent_frame_pointer, in_jump_table, under_blanket,
    by_register, in_a_loop, returns_to_pushed, finds_itself, realigned, realigned_after_push;

#define PROLOGUE                                                                 \
    "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\nmov %rsp, %rbp\n" \
    ".cfi_def_cfa_register %rbp\n"

/* These lead to a true return address, but to one further out. */
ASSEMBLY(after_epilogue, PROLOGUE "pop %rbp\n" COUNT_DOWN "ret");
ASSEMBLY(too_large, "sub $8, %rsp\n.cfi_def_cfa_offset 32\n" COUNT_DOWN
                    "add $8, %rsp\n.cfi_def_cfa_offset 8\nret");
ASSEMBLY(in_jump_table,
         PROLOGUE "lea 2f(%rip), %rax\njmp *%rax\n.p2align 4\n2: pop %rbp\n" COUNT_DOWN "ret");
ASSEMBLY(silent_frame_pointer, "push %rbp\n.cfi_def_cfa_offset 16\nmov (%rbp), %rbp\n" COUNT_DOWN
                               "pop %rbp\n.cfi_def_cfa_offset 8\nret");
/* As GCC writes it: the frame pointer is still said to point at its caller's. */
#define REALIGNED                                                              \
    "lea 8(%rsp), %r10\n.cfi_def_cfa %r10, 0\nand $-64, %rsp\npush -8(%r10)\n" \
    "push %rbp\nmov %rsp, %rbp\n.cfi_escape 0x10, 6, 2, 0x76, 0\n"             \
    "push %r10\n.cfi_escape 0xf, 3, 0x76, 0x78, 6\n"                           \
    "mov -8(%rbp), %r10\n.cfi_def_cfa %r10, 0\nleave\n" COUNT_DOWN             \
    "lea -8(%r10), %rsp\n.cfi_def_cfa %rsp, 8\n" COUNT_DOWN "ret"
ASSEMBLY(realigned, REALIGNED);
ASSEMBLY(realigned_after_push, "push %rax\npop %rax\n" REALIGNED);
/* This one leads to a function that called nothing. */
ASSEMBLY(silent_push, "lea too_large+9(%rip), %rax\npush %rax\n" COUNT_DOWN "pop %rax\nret");
/* The same, by an amount that the code does not show. */
ASSEMBLY(by_register,
         "mov $8, %edx\nsub %rdx, %rsp\nlea too_large+9(%rip), %rax\nmov %rax, (%rsp)\n" COUNT_DOWN
         "add %rdx, %rsp\nret");
/* The same, where the paths through it disagree. */
ASSEMBLY(in_a_loop,
         "lea too_large+9(%rip), %rax\nmov $2, %edx\n2: push %rax\ndec %edx\njnz 2b\n" COUNT_DOWN
         "add $16, %rsp\nret");
/* These two would seem to have called themselves. */
ASSEMBLY(returns_to_pushed, "lea 2f(%rip), %rax\npush %rax\n" COUNT_DOWN "ret\n2: ret");
ASSEMBLY(finds_itself, "call 2f\n2:" COUNT_DOWN "pop %rax\nret");
/* One rule for a whole interpreter, helpers and all, as LuaJIT has. */
ASSEMBLY(under_blanket, ".cfi_def_cfa_offset 16\n" COUNT_DOWN "ret");

SCENE(after_epilogue)
SCENE(too_large)
SCENE(in_jump_table)
SCENE(silent_frame_pointer)
SCENE(silent_push)
SCENE(under_blanket)
SCENE(by_register)
SCENE(in_a_loop)
SCENE(returns_to_pushed)
SCENE(finds_itself)
SCENE(realigned)
SCENE(realigned_after_push)

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"after_epilogue", scene_after_epilogue},
                                          {"too_large", scene_too_large},
                                          {"in_jump_table", scene_in_jump_table},
                                          {"silent_frame_pointer", scene_silent_frame_pointer},
                                          {"silent_push", scene_silent_push},
                                          {"under_blanket", scene_under_blanket},
                                          {"by_register", scene_by_register},
                                          {"in_a_loop", scene_in_a_loop},
                                          {"returns_to_pushed", scene_returns_to_pushed},
                                          {"finds_itself", scene_finds_itself},
                                          {"realigned", scene_realigned},
                                          {"realigned_after_push", scene_realigned_after_push},
                                          {0}};
    return play_scene(scenes, argc, argv);
}
