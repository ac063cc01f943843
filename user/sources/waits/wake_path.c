#include "sources/waits/wake_path.h"

#include <fcntl.h>

#include "base/text.h"
#include "symbols/kernel/kernel_lookup.h"

enum {
    MOST_ADDRESSES = 1 << 16
};

enum role {
    ROLE_NAMELESS = 1,
    ROLE_NONE,
    ROLE_TRACING,
    ROLE_INTERRUPT,
    ROLE_BACK_IN_TASK, /* work for the task itself, on its way out of an interrupt */
    ROLE_CAUSE,        /* plus a wake_cause */
};

/* Functions that are called through pointers or from assembly, so that no compiler inlines them. */
static const struct {
    const char *prefix;
    unsigned role;
} roles[] = {
    {"bpf_prog_", ROLE_TRACING},
    {"bpf_trace_run", ROLE_TRACING},
    {"bpf_get_stack", ROLE_TRACING},
    {"__bpf_trace_", ROLE_TRACING},
    {"__traceiter_", ROLE_TRACING},
    {"handle_softirqs", ROLE_INTERRUPT},
    {"__do_softirq", ROLE_INTERRUPT},
    {"__softirqentry_text_start", ROLE_INTERRUPT},
    {"_stext", ROLE_INTERRUPT}, /* on arm64 it shares __do_softirq's address */
    {"irq_thread_fn", ROLE_INTERRUPT},
    {"irq_forced_thread_fn", ROLE_INTERRUPT},
    {"asm_sysvec_", ROLE_INTERRUPT},
    {"asm_common_interrupt", ROLE_INTERRUPT},
    {"fred_sysvec_", ROLE_INTERRUPT},
    {"__common_interrupt", ROLE_INTERRUPT},
    {"gic_handle_irq", ROLE_INTERRUPT},
    {"do_interrupt_handler", ROLE_INTERRUPT},
    {"irqentry_exit", ROLE_BACK_IN_TASK},
    {"exit_to_user_mode", ROLE_BACK_IN_TASK},
    {"task_work_run", ROLE_BACK_IN_TASK},
    {"sock_def_", ROLE_CAUSE + WOKEN_BY_NETWORK},
    {"sk_stream_write_space", ROLE_CAUSE + WOKEN_BY_NETWORK},
    {"sock_wfree", ROLE_CAUSE + WOKEN_BY_NETWORK},
    {"unix_", ROLE_CAUSE + WOKEN_BY_NETWORK},
    {"tcp_", ROLE_CAUSE + WOKEN_BY_NETWORK},
    {"udp_", ROLE_CAUSE + WOKEN_BY_NETWORK},
    {"net_rx_action", ROLE_CAUSE + WOKEN_BY_NETWORK},
    {"blk_", ROLE_CAUSE + WOKEN_BY_DISK},
    {"bio_endio", ROLE_CAUSE + WOKEN_BY_DISK},
    {"io_complete_rw", ROLE_CAUSE + WOKEN_BY_DISK},
    {"iomap_dio_", ROLE_CAUSE + WOKEN_BY_DISK},
    {"io_wq_worker", ROLE_CAUSE + WOKEN_BY_DISK}, /* io_uring polls for all but files */
    {"io_wqe_worker", ROLE_CAUSE + WOKEN_BY_DISK},
    {"hrtimer_", ROLE_CAUSE + WOKEN_BY_TIMER},
    {"__hrtimer_run_queues", ROLE_CAUSE + WOKEN_BY_TIMER},
    {"call_timer_fn", ROLE_CAUSE + WOKEN_BY_TIMER},
    {"run_timer_", ROLE_CAUSE + WOKEN_BY_TIMER},
};

void wake_path_reader_deinit(struct wake_path_reader *reader)
{
    kernel_lookup_destroy(reader->lookup);
    kallsyms_deinit(&reader->list);
    table_deinit(&reader->roles);
}

static const char *name_of(struct wake_path_reader *reader, uint64_t address)
{
    if (!TAKE(reader->is_prepared, true) && (kernel_lookup_open(&reader->lookup) < 0 ||
                                             !kernel_lookup_address(reader->lookup, "_stext"))) {
        kernel_lookup_destroy(TAKE(reader->lookup, NULL));
        AUTO_CLOSE int descriptor = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
        kallsyms_read(&reader->list, descriptor, &(struct range_index){0}, true);
    }
    if (reader->lookup)
        return kernel_lookup_name(reader->lookup, address);
    struct kallsyms_function function;
    return kallsyms_find(&reader->list, address, &function) ? function.name : NULL;
}

static unsigned role_of(struct wake_path_reader *reader, uint64_t return_address)
{
    if (reader->roles.count >= MOST_ADDRESSES)
        table_deinit(&reader->roles);
    struct table_entry *entry = table_insert(&reader->roles, return_address);
    if (entry->value)
        return entry->value;
    const char *name = name_of(reader, return_address - 1);
    for (size_t i = 0; name && i < ARRAY_COUNT(roles); i++)
        if (starts_with(name, roles[i].prefix))
            return entry->value = roles[i].role;
    return entry->value = name ? ROLE_NONE : ROLE_NAMELESS;
}

struct wake_path wake_path_read(struct wake_path_reader *reader, const struct frame_list *frames)
{
    struct wake_path path = {.end = frames->count};
    for (size_t i = 0; i < path.end; i++) {
        unsigned role = role_of(reader, frames->addresses[i]);
        path.is_known |= role != ROLE_NAMELESS;
        if (role == ROLE_BACK_IN_TASK)
            break;
        if (i == path.first && (role == ROLE_TRACING || role == ROLE_NAMELESS))
            path.first++;
        if (role > ROLE_CAUSE && !path.cause)
            path.cause = role - ROLE_CAUSE;
        if (role == ROLE_INTERRUPT) {
            path.is_interrupt = true;
            path.end = i + 1;
        }
    }
    return path;
}
