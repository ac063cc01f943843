/* Gives a sample's stacks their IDs, and sends it. */
#pragma once

#include "bpf/core/arguments.h"
#include "bpf/core/walk.h"

/* Takes the result of a helper that left kernel frames at the start of `frames`. */
GLOBAL int identify_kernel_stack(__u32 slot, __s64 size)
{
    struct walk *walk = walk_of(slot);
    if (!walk || size <= 0)
        return 0;
    __u64 count = (__u64)size / sizeof(__u64);
    __u64 id = stack_epoch;
    for (__u32 i = 0; i < MAX_KERNEL_FRAMES && i < count; i++)
        id = mix(id, walk->frames[i]);
    walk->sample.kernel_stack = id;
    /* An iterator's records can overtake those in the ring. */
    walk->sample.kernel_frame_count = slot != settings.iterator_slot && was_sent(id) ? 0 : count;
    return 0;
}

INLINE void begin_sample(struct walk *walk, enum trigger_id trigger, __u32 slot,
                         struct task_struct *task, __u64 now)
{
    walk->task = task;
    walk->depth = 0;
    walk->stack_hash = 0;
    walk->has_generated_frames = 0;
    walk->sample.header = (struct record_header){RECORD_SAMPLE, slot, now};
    walk->sample.trigger = trigger;
    walk->sample.is_kernel_leaf_exact = 0;
    walk->sample.kernel_stack = 0;
    walk->sample.user_stack = 0;
    walk->sample.kernel_frame_count = 0;
    walk->sample.user_frame_count = 0;
    walk->sample.space_version = 0;
    walk->sample.code_pages = 0;
}

/* Reads the user registers of a task that is in the kernel. Fails if it has no user stack. */
INLINE int read_user_registers(struct walk *walk, const void *registers)
{
    struct task_struct *task = walk->task;
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    /* In exec, the registers are the old program's until the new one has its code. */
    if (!memory || !BPF_CORE_READ(memory, start_code) ||
        (BPF_CORE_READ(task, flags) & (PF_KTHREAD | PF_EXITING)))
        return 0;
    /* Once a vfork child has let its parent go on, the stack that they share is being rewritten. */
    if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) && !BPF_CORE_READ(task, vfork_done) &&
        BPF_CORE_READ(task, real_parent, mm) == memory)
        return 0;
    /* A process's kernel-side workers, such as io_uring's, have no stack pointer. */
    if (bpf_probe_read_kernel(&walk->saved, sizeof(walk->saved), registers) < 0 || !walk->saved.sp)
        return 0;
    if (!BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) || (__u64)task != bpf_get_current_task())
        return 1;
    /* The old registers outlast the old memory a little longer: the code that they ran is gone. */
    __u8 code;
    __u64 address = program_counter(&walk->saved) - 1;
    return bpf_probe_read_user(&code, sizeof(code), (void *)address) == 0;
}

INLINE int is_ring_filling(void)
{
    return bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > settings.ring_size / 4;
}

/* `outcome` is the walk_outcome of its user stack. Returns whether the ring had room. */
GLOBAL int send_sample(__u32 slot, __u32 outcome)
{
    struct walk *walk = walk_of(slot);
    struct counters *counted = element(&counters, slot);
    if (!walk || !counted)
        return 0;
    struct sample_record *sample = &walk->sample;
    sample->outcome = outcome;
    sample->user_frame_count = walk->depth;
    if (walk->depth && sample->outcome != WALK_MISSED && sample->space_version) {
        sample->user_stack =
            mix(mix(walk->stack_hash, sample->space_version), stack_epoch + sample->outcome);
        if (was_sent(sample->user_stack))
            sample->user_frame_count = 0;
    }

    if (sample->outcome == WALK_MISSED)
        send_title_of_young_fork(walk);

    /* A miss is urgent: its process may be about to exit, and more will miss until it is filled. */
    int is_urgent =
        (sample->outcome == WALK_MISSED && !walk->needs_leaf_registers) || is_ring_filling();
    /* So are new frames of generated code, which only the running process can name. */
    if (walk->has_generated_frames && (sample->user_frame_count || sample->outcome == WALK_MISSED))
        is_urgent = !READ_ONCE(is_polled) || is_ring_filling();
    __u64 frame_count = sample->kernel_frame_count + sample->user_frame_count;
    OPAQUE(frame_count);
    int is_sent = 0;
    if (frame_count > MAX_KERNEL_FRAMES + MAX_USER_WORDS ||
        bpf_ringbuf_output(&records, sample, sizeof(*sample) + frame_count * sizeof(__u64),
                           is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) < 0) {
        counted->lost++;
    } else {
        is_sent = 1;
    }
    if (is_sent && frame_count) {
        mark_sent(sample->kernel_stack);
        mark_sent(sample->user_stack);
    }
    counted->taken++;
    counted->run_time += clock_now() - sample->header.time;
    return is_sent;
}
