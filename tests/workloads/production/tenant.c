/* A small service that is mostly idle: it sorts some numbers a few times a second, for ever. */
#include <unistd.h>

#include "../work.h"

FRAME static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

FRAME static void handle_request(void)
{
    char keys[1000][12];
    for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++)
        snprintf(keys[i], sizeof(*keys), "%ld", random());
    qsort(keys, sizeof(keys) / sizeof(*keys), sizeof(*keys), compare);
}

int main(void)
{
    for (srandom(getpid());; usleep(100000 + random() % 200000))
        handle_request();
}
