/* What crowded hosts have: many files, many mappings, many processes. Usage: see main. */
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

/* Each library's function calls the next in the list. */
typedef void link_function(void *const *rest);

static void wait_to_be_told(void)
{
    puts("ready");
    fflush(stdout);
    /* Many processes share the pipe, and each takes one byte. */
    (void)!read(STDIN_FILENO, &(char){0}, 1);
}

FRAME static void innermost(void *const *rest)
{
    (void)rest;
    SPIN(200000);
}

static void *load(long number)
{
    char path[64];
    snprintf(path, sizeof(path), "./lib%05ld.so", number);
    void *library = dlopen(path, RTLD_NOW);
    void **entry = library ? dlsym(library, "entry") : NULL;
    if (!entry)
        abort();
    return *entry;
}

/* Each stack passes through `depth` libraries, whose numbers follow each other. */
FRAME static void through_libraries(long count, long depth, double milliseconds)
{
    void **functions = calloc(count, sizeof(*functions));
    void **path = calloc(depth + 1, sizeof(*path));
    for (long i = 0; i < count; i++)
        functions[i] = load(i);
    wait_to_be_told();
    REPEAT_FOR(milliseconds) {
        long first = random() % count;
        for (long i = 0; i < depth; i++)
            path[i] = functions[(first + i) % count];
        path[depth] = innermost;
        ((link_function *)path[0])(path + 1);
    }
    free(path);
    free(functions);
}

FRAME static void after_pages(long count, double milliseconds)
{
    long page = sysconf(_SC_PAGESIZE);
    char *area = mmap(NULL, 2 * count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = count - 1; i >= 0; i--)
        if (mprotect(area + 2 * i * page, page, PROT_READ | PROT_EXEC) < 0)
            abort();
    through_libraries(1, 1, milliseconds);
}

/* One of many processes: it sorts, so that it runs in libc too. */
FRAME static int compare(const void *left, const void *right)
{
    SPIN(200);
    return *(const int *)left - *(const int *)right;
}

FRAME static void tenant(double milliseconds)
{
    int numbers[64] = {0};
    wait_to_be_told();
    REPEAT_FOR(milliseconds)
        qsort(numbers, 64, sizeof(*numbers), compare);
}

/* Usage: PROGRAM MILLISECONDS libraries COUNT DEPTH | pages COUNT | tenant */
FRAME int main(int argc, char **argv)
{
    double milliseconds = strtod(argv[1], NULL);
    long count = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    if (strcmp(argv[2], "libraries") == 0)
        through_libraries(count, strtol(argv[4], NULL, 10), milliseconds);
    else if (strcmp(argv[2], "pages") == 0)
        after_pages(count, milliseconds);
    else
        tenant(milliseconds);
    return 0;
}
