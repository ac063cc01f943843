#include "runtimes/go/outside/running.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "machine.h"

#define SAMPLE_PERIOD (250 * MICROSECOND)

/* A sample has its registers in the order of their bits. */
#ifdef __aarch64__
#define REGISTERS \
    (1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC)
#else
#define REGISTERS (1ULL << PERF_REG_X86_SP | 1ULL << PERF_REG_X86_IP)
#endif

enum {
    RING_SIZE = 64 << 10,
    STACK_COPY_SIZE = 60 << 10,
};

/* The runtime knows a thread by its number in the process's own namespace. */
static pid_t find_thread(struct go_program *process, const struct goroutine *goroutine)
{
    uint64_t wanted =
        remote_word(&process->memory, goroutine->thread + process->internals->g.m_thread);
    AUTO_VECTOR pid_vector tids = {0};
    struct task_status status;
    procfs_list_threads(process->pid, &tids);
    vector_for_each(tid, &tids)
        if (procfs_read_status(*tid, &status) == 0 && (uint64_t)status.inner_tid == wanted)
            return *tid;
    return 0;
}

static bool walk_sample(struct go_program *process, struct goroutine *goroutine, struct span record,
                        struct go_stack *stack)
{
    struct cursor cursor = cursor_at(record, 0);
    struct perf_event_header header;
    cursor_copy(&cursor, &header, sizeof(header));
    if (header.type != PERF_RECORD_SAMPLE || cursor_u64(&cursor) != PERF_SAMPLE_REGS_ABI_64)
        return false;
    struct goroutine sampled = *goroutine;
    sampled.link = CALL_PUSHES ? 0 : cursor_u64(&cursor);
    sampled.sp = cursor_u64(&cursor);
    sampled.pc = cursor_u64(&cursor);
    struct span bytes = cursor_bytes(&cursor, cursor_u64(&cursor));
    bytes = span_slice(bytes, 0, cursor_u64(&cursor));

    /* The thread may have been on its system stack, or have gone on to another goroutine. */
    if (!go_goroutine_reread(process, goroutine) || goroutine->id != sampled.id ||
        goroutine->stack_low != sampled.stack_low || sampled.sp < sampled.stack_low ||
        sampled.sp > sampled.stack_high)
        return false;
    go_stack_walk(process, &sampled, bytes, true, stack);
    *goroutine = sampled;
    return stack->end != STACK_NOT_CODE && stack->end != STACK_SWITCHED;
}

bool go_running_stack(struct go_program *process, struct goroutine *goroutine, int64_t deadline,
                      struct go_stack *stack)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = SAMPLE_PERIOD,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = STACK_COPY_SIZE,
        .wakeup_events = 1,
    };
    pid_t tid = find_thread(process, goroutine);
    AUTO_CLOSE int event =
        tid ? syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC) : -1;
    size_t page = getpagesize();
    /* The ring has room for one sample, which later ones do not overwrite. */
    struct perf_event_mmap_page *ring =
        mmap(NULL, page + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED)
        return false;
    poll(&(struct pollfd){.fd = event, .events = POLLIN}, 1,
         MAX(deadline - clock_read(CLOCK_MONOTONIC), 0) / MILLISECOND + 1);
    struct span record = {(const uint8_t *)ring + page,
                          MIN(__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), RING_SIZE)};
    bool is_walked = walk_sample(process, goroutine, record, stack);
    munmap(ring, page + RING_SIZE);
    return is_walked;
}
