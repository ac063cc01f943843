/*
 * From Linux 5.11 on, the current task and all that it points to can be read like any memory.
 * Otherwise each field takes a helper's call, and those add up to more than a shallow walk does.
 */
#pragma once

#include "bpf/core/maps.h"

/* Only for FIELD: the verifier does not let this pass for a number. */
INLINE struct task_struct *readable_task(void)
{
    return settings.has_typed_task ? bpf_get_current_task_btf()
                                   : (struct task_struct *)bpf_get_current_task();
}

/* Of readable_task(), or of what one of its fields leads to. Through NULL, it reads 0. */
#define FIELD(pointer, member) \
    (settings.has_typed_task ? (pointer)->member : BPF_CORE_READ(pointer, member))
