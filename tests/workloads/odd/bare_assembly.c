/*
 * Assembly without unwind data, as in BLAS kernels and video codecs.
 * Usage: PROGRAM SCENE MILLISECONDS
 */
#include "routines.h"

routine saves_twice, kept_in_register, kept_on_stack, unrolled, unaligned_call, kept_across_call,
    register_set_later, slot_set_later;

BARE(kept_in_register, COUNT_DOWN "sub $16, %rsp\nmov %rbx, (%rsp)\nmov %rbp, 8(%rsp)\n"
                                  "mov %rsp, %rbx\nsub $4096, %rsp\nand $-4096, %rsp\n"
                                  "xor %ebp, %ebp\n" COUNT_DOWN "neg %rax\nmov %rbx, %rsp\n"
                                  "mov (%rsp), %rbx\nmov 8(%rsp), %rbp\nadd $16, %rsp\nret");
BARE(kept_on_stack, "push %rbx\nmov %rsp, %r11\nand $-32, %rsp\nsub $96, %rsp\n"
                    "mov %r11, 64(%rsp)\nxor %r11d, %r11d\n" COUNT_DOWN
                    "mov %rax, 8(%rsp)\nmov 64(%rsp), %rsp\npop %rbx\nret");
/* The way to its return is long, unless the branches that skip ahead are taken. */
BARE(unrolled, COUNT_DOWN ".rept 50\njz 2f\n.fill 1000, 1, 0xf8\n2:\n.endr\nret");
/* As through a tail call. Where it saves the frame pointer next, an outer one lies meanwhile. */
BARE(saves_twice, "mov (%rbp), %rax\nmov %rax, -16(%rsp)\n" COUNT_DOWN
                  "push %rbp\npop %rbp\npush %rax\npush %rbp\npop %rbp\npop %rax\nret");
BARE(helper, COUNT_DOWN "ret");
BARE(unaligned_call, "call helper\ncall helper\nret");
BARE(kept_across_call,
     "mov %rsp, %r8\nand $-32, %rsp\nsub $96, %rsp\ncall helper\ncall helper\nmov %r8, %rsp\nret");

/* While these count, the place that they return by leads to a call in another function. */
#define DECOY \
    "mov %rsp, %rdx\nand $-32, %rsp\nlea unaligned_call+5(%rip), %rax\npush %rax\nmov %rsp, %r8\n"
BARE(register_set_later, DECOY COUNT_DOWN "mov %rdx, %r8\nmov %r8, %rsp\nret");
BARE(slot_set_later, DECOY "push %r8\n" COUNT_DOWN "mov %rdx, (%rsp)\nmov (%rsp), %rsp\nret");

SCENE(kept_in_register)
SCENE(kept_on_stack)
SCENE(unrolled)
SCENE(saves_twice)
SCENE(unaligned_call)
SCENE(kept_across_call)
SCENE(register_set_later)
SCENE(slot_set_later)

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"kept_in_register", scene_kept_in_register},
                                          {"kept_on_stack", scene_kept_on_stack},
                                          {"unrolled", scene_unrolled},
                                          {"saves_twice", scene_saves_twice},
                                          {"unaligned_call", scene_unaligned_call},
                                          {"kept_across_call", scene_kept_across_call},
                                          {"register_set_later", scene_register_set_later},
                                          {"slot_set_later", scene_slot_set_later},
                                          {0}};
    return play_scene(scenes, argc, argv);
}
