/* A loop with a lopsided branch on one line, an inlined helper, and a call through a pointer. */
#include <stdlib.h>
#include <time.h>

static volatile unsigned sink;
#define ODD (sink | 3)

static inline __attribute__((always_inline)) unsigned mix(unsigned value)
{
    return value * value / ODD / ODD / ODD / ODD / ODD / ODD / ODD / ODD; /* the hot line */
}

__attribute__((noinline)) static void churn(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        sink = i % 1024 ? mix(i) : (unsigned)rand(); /* the lopsided line */
}

static void (*volatile chosen)(unsigned) = churn;

int main(int argc, char **argv)
{
    clock_t length = (argc > 1 ? atoi(argv[1]) : 300) * (CLOCKS_PER_SEC / 1000);
    while (clock() < length)
        chosen(200000); /* the indirect call */
    return 0;
}
