/* The second unit of the chain workload. */
#include "chain.h"

KEPT unsigned long leaf(unsigned long value, unsigned long rounds)
{
    while (rounds-- > 0)
        value = mix(value, rounds); /* leaf calls mix */
    return value;
}
