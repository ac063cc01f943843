/* A library of crowd.c's. Its copies get other numbers in their function's name. */
#include "work.h"

FRAME static void link_00000(void *const *rest)
{
    ((void (*)(void *const *))rest[0])(rest + 1);
}

void *const entry = link_00000;
