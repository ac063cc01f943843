/*
 * Times every wait of the target threads, and chooses which to unwind.
 *
 * A wait is a sleep, and then a wait for a CPU. Each part is chosen when it ends, since only then
 * is its length known: the sleep in bpf/sources/wakers, and the other here. The scheduler's
 * tracepoint still runs in the address space of the thread before, so it leaves the sample pending
 * and has the CPU interrupt itself. That interrupt arrives in the chosen thread, before it has
 * run any of its own code.
 */
#pragma once

#include "bpf/core/sample.h"
#include "bpf/core/targets.h"
#include "bpf/sources/waits/objects.h"
#include "bpf/sources/waits/records.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400

/* A thread can be woken while it is on its way off the CPU, which takes no longer than this. */
#define LONGEST_SWITCH 500000ULL

#define BUDGET_WINDOW 20000000ULL
#define LEAST_THRESHOLD 4096ULL
#define MOST_THRESHOLD (1ULL << 28)
/* What quiet windows leave unspent is saved for long waits, of which many may end at once. */
#define MOST_SAVED_WINDOWS 256
#define LONG_WAIT 2000000ULL
#define SLEEP_WORTH_PREVIEW 100000000ULL

HASH(waits_threads, __u64, struct tracked_thread);
SHARED_ARRAY(waits_sweep_is_preview, __u64);

/* Writing to one of these perf events raises an irq_work on its CPU. Nothing reads them. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} waits_interrupters SEC(".maps");

INLINE __u32 wait_slot(void)
{
    return slot_on_this_cpu(TRIGGER_waits);
}

INLINE __u32 kernel_state(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return BPF_CORE_READ(task, __state);
    return BPF_CORE_READ((struct task_struct___before_5_14 *)task, state);
}

/* The field's width has changed. */
INLINE int is_on_cpu(struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) != 0;
}

INLINE enum thread_state waiting_state(__u32 state)
{
    if (!state)
        return THREAD_RUNNABLE;
    /* Idle kernel threads sleep uninterruptibly, but wait for nothing. */
    return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE
               ? THREAD_UNINTERRUPTIBLE
               : THREAD_SLEEPING;
}

INLINE struct tracked_thread *find_thread(const struct task_struct *task)
{
    __u64 key = (__u64)task;
    return bpf_map_lookup_elem(&waits_threads, &key);
}

INLINE int is_chosen_cpu(__u32 cpu)
{
    const struct counters *counted = element(&counters, slot_on_cpu(TRIGGER_waits, cpu));
    return counted && !counted->is_left_out;
}

/* Starts to track the task if it is a target. `state` is a thread_state. */
GLOBAL int track_thread(__u32 slot, __u64 task_address, __u32 state)
{
    struct task_struct *task = (struct task_struct *)task_address;
    struct walk *walk = walk_of(slot);
    struct counters *counted = element(&counters, slot);
    if (!walk || !counted || !identify_target(task, &walk->sample) || !walk->sample.tid)
        return 0;
    __u64 now = clock_now();
    struct tracked_thread thread = {
        .began = now,
        .since = now,
        .reported_at = now,
        .pid = walk->sample.pid,
        .tid = walk->sample.tid,
        .phase = bpf_get_prandom_u32(),
        .state = state,
        .is_counted = is_chosen_cpu(BPF_CORE_READ(task, wake_cpu)),
    };
    /* Before Linux 6.4 the result has only 32 bits. */
    int result = bpf_map_update_elem(&waits_threads, &task_address, &thread, BPF_NOEXIST);
    if (result && result != -EEXIST)
        counted->untracked++;
    return 1;
}

/*
 * Returns PASSED_OVER, TRUE_LENGTH, or the time that this part of a wait should stand for.
 *
 * A wait of the CPU's threshold or longer is always chosen. A shorter one is chosen with the
 * probability length / threshold, and stands for the whole threshold, so every total is unbiased.
 * Each thread adds up these probabilities from a random start, and chooses when the sum passes 1,
 * which keeps its own total within one threshold of the truth.
 */
INLINE __u32 choose_wait(struct walk *walk, struct tracked_thread *thread, __u64 since, __u64 now)
{
    if (!thread->is_counted || now <= since)
        return PASSED_OVER;
    struct wait_budget *budget = &walk->trigger.waits.budget;
    if (now - budget->window_start > BUDGET_WINDOW) {
        __u64 windows = (now - budget->window_start) / BUDGET_WINDOW;
        if (budget->spent < settings.triggers.waits.per_window / 2) {
            budget->threshold >>= windows < 32 ? windows : 32;
            budget->saved += windows * (settings.triggers.waits.per_window / 2);
        }
        /* The jitter keeps the choice out of step with a program that repeats itself. */
        if (budget->threshold < LEAST_THRESHOLD)
            budget->threshold = LEAST_THRESHOLD + bpf_get_prandom_u32() % LEAST_THRESHOLD;
        if (budget->saved > MOST_SAVED_WINDOWS * settings.triggers.waits.per_window)
            budget->saved = MOST_SAVED_WINDOWS * settings.triggers.waits.per_window;
        budget->window_start = now;
        budget->spent = 0;
    }
    __u64 length = now - since;
    if (length >= LONG_WAIT && budget->saved && !is_ring_filling()) {
        budget->saved--;
        return TRUE_LENGTH;
    }
    __u32 weight = TRUE_LENGTH;
    if (length < budget->threshold) {
        __u64 sum = thread->phase + (length << 32) / budget->threshold;
        thread->phase = sum;
        thread->short_time += length;
        if (!(sum >> 32))
            return PASSED_OVER;
        weight = budget->threshold;
    }
    if (++budget->spent > settings.triggers.waits.per_window &&
        budget->threshold < MOST_THRESHOLD) {
        budget->threshold += budget->threshold / 2 + bpf_get_prandom_u32() % budget->threshold;
        budget->spent = settings.triggers.waits.per_window / 2;
    }
    return weight;
}

/* The arguments are still the first call's, and the kernel keeps those that it needs to go on. */
INLINE int restarted_call(struct task_struct *task, const struct saved_registers *saved)
{
    __u64 address = first_argument(saved);
    if (address < COPY_PAGE_SIZE || (__u64)BPF_CORE_READ(task, restart_block.poll.ufds) != address)
        return RESTARTED_SLEEP;
    return BPF_CORE_READ(task, restart_block.poll.nfds) == (int)second_argument(saved)
               ? RESTARTED_POLL
               : RESTARTED_FUTEX;
}

/* A global function takes an address only if the verifier sees it as a plain number. */
INLINE struct task_struct *without_type(struct task_struct *typed_task)
{
    struct task_struct *task = NULL;
    bpf_probe_read_kernel(&task, sizeof(void *), &typed_task);
    return task;
}

/* Fills in all but the user stack. `typed_task` is a pointer that the kernel passed in. */
INLINE int begin_wait_sample(__u32 slot, struct walk *walk, struct task_struct *typed_task,
                             const struct tracked_thread *thread, __u32 runnable_weight, __u64 now)
{
    struct task_struct *task = without_type(typed_task);
    if (!identify_target(task, &walk->sample))
        return 0;
    begin_sample(walk, TRIGGER_waits, slot, task, now);
    struct waits_details *span = &walk->sample.details.waits;
    *span = (struct waits_details){
        thread->began,   thread->since,  thread->woken,          thread->sleep_weight,
        runnable_weight, NO_SYSTEM_CALL, .state = thread->state, .has_waker = thread->has_waker};
    span->is_for_io = BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);

    const void *registers = user_registers_by_layout(task);
    if (has_task_pt_regs())
        registers = (const void *)bpf_task_pt_regs(typed_task);
    walk->trigger.waits.has_user_stack = read_user_registers(walk, registers);
    if (walk->trigger.waits.has_user_stack) {
        span->system_call = system_call_number(&walk->saved, registers);
        if (span->system_call == CALL_RESTART)
            span->system_call = restarted_call(task, &walk->saved);
    }
    if (settings.wants_kernel_stack)
        identify_kernel_stack(slot, bpf_get_task_stack(typed_task, walk->frames,
                                                       MAX_KERNEL_FRAMES * sizeof(__u64), 0));
    return 1;
}

/* Whether the thread is still where it waited, and has not gone back to its own code. */
INLINE int is_still_in_wait(struct walk *walk)
{
    struct saved_registers *now = (struct saved_registers *)walk->attachment_bytes;
    bpf_probe_read_kernel(now, sizeof(*now), current_user_registers(walk->task));
    return (__u64)walk->task == bpf_get_current_task() && now->sp == walk->saved.sp &&
           program_counter(now) == program_counter(&walk->saved);
}

/* `outcome` is a walk_outcome. A lost sample's time must not go to the thread's other stacks. */
INLINE void send_wait_sample(__u32 slot, struct walk *walk, __u32 outcome)
{
    if (send_sample(slot, settings.wants_user_stack ? outcome : WALK_NO_USER_STACK))
        return;
    const struct waits_details *wait = &walk->sample.details.waits;
    struct tracked_thread *thread = find_thread(walk->task);
    if (thread && wait->sleep_weight > TRUE_LENGTH)
        thread->short_time -= wait->sleep_weight;
    if (thread && wait->runnable_weight > TRUE_LENGTH)
        thread->short_time -= wait->runnable_weight;
}

/* What finds no room in the ring is left for the thread's next report. */
GLOBAL int report_totals(__u32 slot, __u64 task_address, __u64 now)
{
    struct task_struct *task = (struct task_struct *)task_address;
    struct tracked_thread *thread = find_thread(task);
    struct counters *counted = element(&counters, slot);
    if (!thread || !counted)
        return 0;
    __u64 began = thread->began;
    __u64 run_time = thread->run_time;
    __s64 short_time = thread->short_time;
    if (thread->state == THREAD_RUNNING && now > began)
        run_time += now - began;
    struct totals_record record = {{RECORD_OF_SOURCE, 0, now},
                                   thread->pid,
                                   thread->tid,
                                   thread->reported_at,
                                   run_time - thread->reported_run_time,
                                   short_time - thread->reported_short_time,
                                   .cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id)};
    read_name(task, record.thread_name);
    read_name(BPF_CORE_READ(task, group_leader), record.process_name);
    if (bpf_ringbuf_output(&records, &record, sizeof(record),
                           is_ring_filling() ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) < 0) {
        counted->lost_totals++;
        return 0;
    }
    thread->reported_at = now;
    thread->reported_run_time = run_time;
    thread->reported_short_time = short_time;
    return 0;
}

/* For a turn whose start went unseen. The scheduler's figure is stale for a real-time thread. */
INLINE __u64 guess_turn(struct task_struct *task, const struct tracked_thread *thread, __u64 now)
{
    if (thread->woken > thread->since)
        return now - thread->woken;
    __u64 turn =
        BPF_CORE_READ(task, se.sum_exec_runtime) - BPF_CORE_READ(task, se.prev_sum_exec_runtime);
    return turn < now - thread->since ? turn : 0;
}

INLINE void note_switch_out(__u32 slot, struct task_struct *task, int is_preempted, __u64 *now)
{
    struct tracked_thread *thread = find_thread(task);
    __u32 state = is_preempted ? 0 : kernel_state(task);
    __u64 key = (__u64)task;
    if (state & TASK_DEAD) {
        report_totals(slot, key, clock_now());
        bpf_map_delete_elem(&waits_threads, &key);
    } else if (!thread) {
        track_thread(slot, key, waiting_state(state));
    } else {
        *now = clock_now();
        thread->run_time +=
            thread->state == THREAD_RUNNING ? *now - thread->began : guess_turn(task, thread, *now);
        thread->began = thread->since = *now;
        thread->woken = 0;
        thread->sleep_weight = PASSED_OVER;
        thread->has_waker = thread->was_swept = 0;
        thread->is_counted = is_chosen_cpu(bpf_get_smp_processor_id());
        thread->state = waiting_state(state);
    }
}

/* Returns the weight of the wait for a CPU. A sleep whose end went unseen is ended here. */
INLINE __u32 end_wait(struct walk *walk, struct tracked_thread *thread, __u64 now)
{
    if (thread->state == THREAD_RUNNING)
        return thread->sleep_weight = PASSED_OVER;
    if (thread->state != THREAD_RUNNABLE && !thread->woken) {
        if (thread->began - thread->woken_early < LONGEST_SWITCH) {
            thread->state = THREAD_RUNNABLE;
        } else {
            thread->woken = now;
            thread->sleep_weight = choose_wait(walk, thread, thread->since, now);
        }
    }
    return choose_wait(walk, thread, thread->woken > thread->since ? thread->woken : thread->since,
                       now);
}

INLINE void note_switch_in(void *context, __u32 slot, struct walk *walk, struct task_struct *task,
                           __u64 now)
{
    struct tracked_thread *thread = find_thread(task);
    if (!thread)
        return;
    if (!now)
        now = clock_now();
    __u32 weight = end_wait(walk, thread, now);
    struct tracked_thread waited = *thread;
    thread->state = THREAD_RUNNING;
    thread->began = now;
    thread->turns++;
    if (!weight && !waited.sleep_weight)
        return;
    /* Raised first, so that it is sure to be waiting when interrupts come back on. */
    bpf_perf_event_output(context, &waits_interrupters, BPF_F_CURRENT_CPU, &weight, sizeof(__u32));
    if (!begin_wait_sample(slot, walk, task, &waited, weight, now))
        return;
    /* A thread that execs takes over its leader's ID. */
    if (thread->tid != walk->sample.tid) {
        report_totals(slot, (__u64)walk->task, waited.since);
        thread->tid = walk->sample.tid;
    }
    walk->trigger.waits.is_pending = walk->trigger.waits.has_user_stack;
    if (!walk->trigger.waits.is_pending)
        send_wait_sample(slot, walk, WALK_NO_USER_STACK);
}

/*
 * Reports the part of a wait that has passed, for user space to find the stack of. A preview
 * accounts for nothing: it only shows each long sleep once, with no weight.
 */
INLINE void sweep_thread(struct seq_file *output, struct task_struct *typed_task)
{
    struct task_struct *task = without_type(typed_task);
    __u32 slot = settings.iterator_slot;
    struct walk *walk = walk_of(slot);
    struct tracked_thread *thread = find_thread(task);
    __u32 state = kernel_state(task);
    const __u64 *kind = element(&waits_sweep_is_preview, 0);
    int is_preview = kind && *kind;
    if (!walk || (state & TASK_DEAD))
        return;
    if (is_preview && (!thread || thread->was_swept || !state ||
                       clock_now() - thread->began < SLEEP_WORTH_PREVIEW))
        return;
    if (!thread) {
        track_thread(slot, (__u64)task, is_on_cpu(task) ? THREAD_RUNNING : waiting_state(state));
        return;
    }
    __u64 key = (__u64)task;
    if (!identify_target(task, &walk->sample)) {
        bpf_map_delete_elem(&waits_threads, &key);
        return;
    }
    __u64 now = clock_now();
    struct tracked_thread waited = *thread;
    if (!is_preview)
        report_totals(slot, key, now);
    /* This program can be preempted, and the thread may have run meanwhile. */
    if (waited.state == THREAD_RUNNING || !waited.is_counted || now <= waited.since ||
        READ_ONCE(thread->turns) != waited.turns)
        return;
    __u32 weight = is_preview ? PASSED_OVER : TRUE_LENGTH;
    if (!is_preview)
        thread->since = now;
    if (is_preview || !waited.woken)
        waited.sleep_weight = weight;
    if (!begin_wait_sample(slot, walk, typed_task, &waited, weight, now))
        return;
    find_wait_object(slot);

    struct sweep_record *record = (struct sweep_record *)walk->attachment_bytes;
    record->thread = (__u64)task;
    record->turns = waited.turns;
    bpf_probe_read_kernel(&record->object, sizeof(record->object), &walk->trigger.waits.object);
    record->sample = walk->sample;
    record->sample.outcome = !settings.wants_user_stack || !walk->trigger.waits.has_user_stack
                                 ? WALK_NO_USER_STACK
                             : is_32_bit(&walk->saved) ? WALK_32_BIT
                                                       : WALK_MISSED;
    record->miss = (struct miss_record){
        .header = walk->sample.header,
        .start_time = BPF_CORE_READ(task, group_leader, start_time),
        .exec_count = BPF_CORE_READ(task, self_exec_id),
        .thread_pointer = thread_pointer(task),
        .first_sp = BPF_CORE_READ(task, mm, start_stack),
    };
    position_at_leaf(&walk->saved, &record->miss.position);
    bpf_probe_read_kernel(record->frames, sizeof(record->frames), walk->frames);
    /* When its buffer is full, the kernel offers the same task again. */
    int is_written = bpf_seq_write(output, record, sizeof(*record)) == 0;
    if (!is_written && thread->since == now)
        thread->since = waited.since;
    if (!is_written || READ_ONCE(thread->turns) != waited.turns)
        return;
    thread->was_swept = 1;
    if (waited.woken && !is_preview)
        thread->sleep_weight = PASSED_OVER;
}
