/* A function's arguments and result, from the registers at one of its probe sites. */
#pragma once

#include "bpf/core/probes.h"
#include "bpf/core/signal_window.h"

#ifdef MACHINE_X86_64

/* The registers may be a program's context, which can only be read at constant offsets. */
INLINE __u64 call_argument(const volatile struct saved_registers *saved, int index)
{
    return index == 0 ? saved->di : index == 1 ? saved->si : index == 2 ? saved->dx : saved->cx;
}

/* `sp` is the one that the function began with. */
INLINE __u64 return_address(const struct saved_registers *saved, __u64 sp)
{
    return user_word(sp);
}

/* False if a call that began so has surely been left. */
INLINE int may_be_in_call(__u64 sp, __u64 return_address)
{
    return user_word(sp) == return_address;
}

/* Whether the branch at an exit's site is about to go the way that returns. */
INLINE int is_on_way_out(const struct saved_registers *saved, union probe_site site)
{
    __u64 flags = saved->flags;
    __u64 carry = flags & 1;
    __u64 parity = flags >> 2 & 1;
    __u64 zero = flags >> 6 & 1;
    __u64 sign = flags >> 7 & 1;
    __u64 overflow = flags >> 11 & 1;
    __u64 less = sign ^ overflow;
    /* In the order of the even condition codes. Each odd one is the opposite of the one before. */
    __u64 holding = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
                    parity << 5 | less << 6 | (less | zero) << 7;
    return site.condition == SITE_ALWAYS || ((holding >> site.condition / 2) ^ site.condition) & 1;
}

#else

INLINE __u64 call_argument(const volatile struct saved_registers *saved, int index)
{
    return saved->x[index];
}

INLINE __u64 return_address(const struct saved_registers *saved, __u64 sp)
{
    return saved->x[REGISTER_LINK];
}

INLINE int may_be_in_call(__u64 sp, __u64 return_address)
{
    return 1;
}

/* Exits are probed at the return itself. */
INLINE int is_on_way_out(const struct saved_registers *saved, union probe_site site)
{
    return 1;
}

#endif

/* At an exit's site. */
INLINE __u64 coming_result(const struct saved_registers *saved, union probe_site site)
{
    __u64 word = 0;
    if (site.result_word < sizeof(*saved) / sizeof(word))
        bpf_probe_read_kernel(&word, sizeof(word),
                              (__u64 *)address_of_context((void *)saved) + site.result_word);
    return word + site.result_addend;
}
