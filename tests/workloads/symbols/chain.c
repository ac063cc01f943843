/*
 * Spends its time in main > outer > middle (inlined) > leaf > mix (inlined), and in the cold part
 * of `outer`, which calls `rarely`. The tests find lines by the comments on them.
 */
#include <stdlib.h>
#include <string.h>

#include "chain.h"

static volatile unsigned long sink;

/* --gc-sections discards this, and leaves its debug entries at address 0, over live code. */
void discarded(void);
void discarded(void)
{
    __asm__ volatile(".skip 20000");
    sink = mix(sink, 3);
}

/* It divides, as `mix` does, so that its share of the time is alike on every processor. */
KEPT __attribute__((cold)) static void rarely(unsigned long rounds)
{
    while (rounds-- > 0)
        sink = ~sink / (rounds | 1);
}

INLINED unsigned long middle(unsigned long value, unsigned long rounds)
{
    return leaf(value, rounds) + 1; /* middle calls leaf */
}

KEPT static void outer(unsigned long round, unsigned long rounds) /* outer starts */
{
    sink = middle(round, rounds); /* outer calls middle */
    if (round % 4 == 3) {
        rarely(rounds * 4); /* outer calls rarely */
        sink++;
    }
}

int main(int argc, char **argv)
{
    unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    for (unsigned long round = 0; round < rounds; round++)
        outer(round, 400000 + strlen(argv[0])); /* main calls outer */
    return 0;
}
