/* What the two units of the chain workload share, which gives dwz and LTO something to do. */
#pragma once

#define KEPT __attribute__((noinline, used))
#define INLINED static inline __attribute__((always_inline))

INLINED unsigned long mix(unsigned long value, unsigned long salt) /* mix starts */
{
    return (value * value + salt) / (salt | 1) / (salt | 3) / (salt | 5) + 9; /* mix works */
}

unsigned long leaf(unsigned long value, unsigned long rounds);
