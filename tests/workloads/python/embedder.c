/* Runs Python from a library that it loads. Usage: embedder LIBRARY [ARGUMENT...] */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noinline)) static int host_the_interpreter(void *library, int count, char **words)
{
    int (*run)(int, char **) = dlsym(library, "Py_BytesMain");
    return run(count, words) != 0;
}

int main(int count, char **words)
{
    void *library = count > 1 ? dlopen(words[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    words[1] = words[0];
    return host_the_interpreter(library, count - 1, words + 1) ? 2 : 0;
}
