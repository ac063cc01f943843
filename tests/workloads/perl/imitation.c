/* Looks like Perl 5.36 from outside, with contexts that no Perl has. usage: imitation TRICK */
#include <pthread.h>
#include <stdint.h>

#include "../work.h"

#ifndef OPTIONS
#define OPTIONS " MULTIPLICITY USE_ITHREADS"
#endif

/* In words. */
enum {
    RUNNING_STATEMENT = 26,
    RUNNING_STACK = 28,
    UNDEF_FLAGS = 41,
    STACK_CONTEXTS = 1,
    STACK_PREVIOUS = 2,
    CONTEXT_RETURN = 6,
    CONTEXT_PREVIOUS_CALL = 7,
    OP_HANDLER = 2,
    OP_FILE = 6,
};

enum {
    IN_EVAL = 11
};

const unsigned char PL_version = 36;
const char PL_bincompat_options[] = OPTIONS;
__thread volatile uintptr_t *PL_current_context;

static volatile uintptr_t interpreter[64], stack[8], context[13], statement[8];
static volatile char path[1 << 20];

void Perl_runops_standard(void);
FRAME void Perl_runops_standard(void)
{
    BURN(250);
}

static void *change(void *unused)
{
    for (unsigned count = 0;; count++)
        path[count % 8] = (char)('a' + count % 23);
    return unused;
}

int main(int argc, char **argv)
{
    const char *trick = argc > 1 ? argv[1] : "";
    memset((void *)path, 'x', strcmp(trick, "huge") == 0 ? sizeof(path) : 8);
    statement[OP_HANDLER] = statement[OP_FILE] = (uintptr_t)path;
    PL_current_context = interpreter;
    interpreter[UNDEF_FLAGS] = 0x08010000ULL << 32;
    interpreter[RUNNING_STATEMENT] = (uintptr_t)statement;
    interpreter[RUNNING_STACK] = (uintptr_t)stack;
    stack[STACK_CONTEXTS] = (uintptr_t)context;
    context[0] = IN_EVAL;
    context[CONTEXT_PREVIOUS_CALL] = UINT32_MAX;
    if (strcmp(trick, "garbage") == 0) {
        interpreter[RUNNING_STACK] = (uintptr_t)path;
    } else if (strcmp(trick, "own_caller") == 0) {
        context[CONTEXT_PREVIOUS_CALL] = 0;
    } else if (strcmp(trick, "cycle") == 0) {
        stack[STACK_PREVIOUS] = (uintptr_t)stack;
        context[CONTEXT_RETURN] = 1;
    }
    if (strcmp(trick, "changing") == 0)
        pthread_create(&(pthread_t){0}, NULL, change, NULL);
    Perl_runops_standard();
    return 0;
}
