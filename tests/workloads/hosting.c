/*
 * Works in a library that was built from named.c until it is killed, and prints a line once it has
 * been there. Usage: PROGRAM LIBRARY
 */
#include <dlfcn.h>

#include "work.h"

FRAME int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 2;
    void (*enter)(double) = dlsym(library, "enter");
    enter(1);
    puts("");
    fflush(stdout);
    for (;;)
        enter(100);
}
