/* Stack switches, described in several ways. Usage: PROGRAM SCENE MILLISECONDS */
#include "assembly.h"

enum {
    STACK_SIZE = 1 << 16
};

typedef void switcher(void (*function)(void), void *stack_top);
switcher marked_switch, unmarked_switch, switch_by_rbx, switch_by_link, switch_for_good,
    after_switch;

#define SWITCH_BY(reg)                                                                            \
    "push %" reg "\n.cfi_def_cfa_offset 16\n.cfi_offset %" reg ", -16\nmov %rsp, %" reg           \
    "\n.cfi_def_cfa_register %" reg "\nmov %rsi, %rsp\ncall *%rdi\nmov %" reg ", %rsp\npop %" reg \
    "\n.cfi_def_cfa %rsp, 8\nret"

/* The mark is for debuggers, as in OCaml 5's runtime. There is no signal context. */
ASSEMBLY(marked_switch, ".cfi_signal_frame\n" SWITCH_BY("rbp"));
ASSEMBLY(unmarked_switch, SWITCH_BY("rbp"));
ASSEMBLY(switch_by_rbx, SWITCH_BY("rbx"));
/* The new stack has a pointer to a pointer to the old one: CFA = **(rsp + 8) + 8. */
ASSEMBLY(switch_by_link,
         ".cfi_signal_frame\nmov %rsp, %rbp\nmov %rsp, -16(%rsi)\nlea -16(%rsi), %rax\n"
         "mov %rax, -8(%rsi)\nmov %rax, %rsp\n"
         ".cfi_escape 0x0f, 8, 0x77, 8, 0x06, 0x23, 0, 0x06, 0x23, 8\n"
         "call *%rdi\nmov (%rsp), %rsp\n.cfi_def_cfa %rsp, 8\nret");
/* As OCaml's functions are after a call of C. The frame pointer is not to be had from the fiber. */
ASSEMBLY(after_switch, "push %rbp\n.cfi_def_cfa_offset 16\nmov %rsp, %rbp\nmov %rsp, %rax\n"
                       ".cfi_def_cfa_register %rax\nmov %rsi, %rsp\nmov %rax, %rsp\n"
                       ".cfi_def_cfa_register %rsp\ncall switch_by_link\npop %rbp\n"
                       ".cfi_def_cfa_offset 8\nret");
/* It says that it has no caller, as many coroutine libraries do. */
ASSEMBLY(switch_for_good, ".fill 256, 1, 0x90\npush %rbp\n.cfi_undefined %rip\nmov %rsp, %rbp\n"
                          "mov %rsi, %rsp\ncall *%rdi\nleave\nret");

/* Only the walker in user space can follow this rule, which is CFA = rsp + 8. */
void general_leaf(void);
ASSEMBLY(general_leaf, ".cfi_escape 0x0f, 2, 0x77, 8\n" COUNT_DOWN "ret");

/* The handlers lie just above the stack, where a signal's frame would have its registers. */
struct fiber {
    _Alignas(16) char stack[STACK_SIZE];
    void (*handlers[32])(void);
};

static double duration;

FRAME static void never_called(void)
{
    abort();
}

FRAME static void leaf(void)
{
    __asm__ volatile("xor %%ebx, %%ebx\nxor %%ebp, %%ebp" ::: "rbx", "rbp");
    SPIN(300000);
}

FRAME static void task(void)
{
    REPEAT_FOR(duration)
        leaf();
}

FRAME static void run_fiber(switcher *how, struct fiber *fiber)
{
    for (int i = 0; i < 32; i++)
        fiber->handlers[i] = never_called;
    how(task, fiber->stack + STACK_SIZE);
}

#define SCENE(name, how)                        \
    FRAME static void name(double milliseconds) \
    {                                           \
        static struct fiber fiber;              \
        duration = milliseconds;                \
        run_fiber(how, &fiber);                 \
    }

SCENE(marked, marked_switch)
SCENE(unmarked, unmarked_switch)
SCENE(by_rbx, switch_by_rbx)
SCENE(by_link, after_switch)
SCENE(for_good, switch_for_good)

/* The fiber's stack is at a higher address than the frames that it leads back to. */
FRAME static void above(double milliseconds)
{
    struct fiber fiber;
    duration = milliseconds;
    run_fiber(marked_switch, &fiber);
}

FRAME static void inner_task(void)
{
    REPEAT_FOR(duration)
        general_leaf();
}

FRAME static void outer_task(void)
{
    static struct fiber fiber;
    marked_switch(inner_task, fiber.stack + STACK_SIZE);
}

/* Every sample misses, and leads through a fiber that is far from both other stacks. */
FRAME static void nested(double milliseconds)
{
    struct fiber *fibers = calloc(16, sizeof(*fibers));
    duration = milliseconds;
    marked_switch(outer_task, fibers->stack + STACK_SIZE);
    free(fibers);
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"marked", marked}, {"unmarked", unmarked}, {"by_rbx", by_rbx},     {"by_link", by_link},
        {"above", above},   {"nested", nested},     {"for_good", for_good}, {0}};
    return play_scene(scenes, argc, argv);
}
