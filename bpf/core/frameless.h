/*
 * Generated code that keeps no frame pointer would hide its caller. So user space reads the code at
 * each new address, until it has found that the process keeps frame pointers as a rule.
 */
#pragma once

#include "bpf/core/lookup.h"
#include "bpf/core/step.h"

/* From then on one leaf in so many is still read, which finds the exceptions that matter. */
#define SPOT_CHECK_INTERVAL 64

/*
 * A JIT reuses its addresses, so an approval is of the instructions too. For a rule that was read
 * off them, it is also of the caller, since a stale rule can lead to one further out.
 */
GLOBAL int is_code_approved(__u32 slot, __u64 address, __u64 caller)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    __u64 code = 0;
    bpf_probe_read_user(&code, sizeof(code), (void *)address);
    return is_approved(walk->sample.space_version, CODE_APPROVAL(address, code) + caller);
}

INLINE int has_byte(__u64 word, __u8 byte)
{
    const __u64 ones = 0x0101010101010101ULL;
    word ^= ones * byte;
    return ((word - ones) & ~word & ones << 7) != 0;
}

/* Whether a leaf shows a sign of having no frame: a return is near, or a return address on top. */
GLOBAL int looks_frameless(__u32 slot)
{
#ifdef MACHINE_X86_64
    struct walk *walk = walk_of(slot);
    __u64 top;
    __u64 code = 0;
    __u64 call = 0;
    if (!walk || !read_stack(slot, walk, walk->at.registers[REGISTER_SP], &top))
        return 0;
    bpf_probe_read_user(&code, sizeof(code), (void *)walk->at.address);
    /* A read that fails is dear, so what looks like a number is not tried. */
    if (top >> 20 && !(top >> 47) && (__u32)top)
        bpf_probe_read_user(&call, sizeof(call), (void *)(top - sizeof(call)));
    return has_byte(code, 0xc3) || ends_with_call(call);
#else
    return 0;
#endif
}

INLINE int step_in_generated_code(__u32 slot, struct walk *walk)
{
    int is_trusted = is_approved(walk->sample.space_version, FRAME_POINTER_APPROVAL) &&
                     (walk->depth || (mix(0, walk->sample.header.time) % SPOT_CHECK_INTERVAL &&
                                      !looks_frameless(slot)));
    __u64 address = walk->at.address;
    if (!is_trusted && !is_code_approved(slot, address, 0))
        return WALK_MISSED;
    int outcome = step_by_frame_pointer(slot);
    return outcome == WALK_NO_FRAME_POINTER && !is_code_approved(slot, address, 0) ? WALK_MISSED
                                                                                   : outcome;
}
