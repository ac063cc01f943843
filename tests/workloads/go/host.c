/* usage: host MILLISECONDS LIBRARY. A C program that calls the cgo workload as a shared library. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    void *library = argc == 3 ? dlopen(argv[2], RTLD_NOW) : NULL;
    void (*go_middle)(int) = library ? dlsym(library, "goMiddle") : NULL;
    if (!go_middle) {
        fprintf(stderr, "cannot load the library: %s\n", argc == 3 ? dlerror() : "none given");
        return 1;
    }
    while (clock() < atol(argv[1]) * (CLOCKS_PER_SEC / 1000))
        go_middle(1);
    return 0;
}
