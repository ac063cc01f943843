#include "process/target_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "process/untouched_page.h"

#define PAGE_IS_PRESENT (1ULL << 63)
#define PAGE_IS_SWAPPED (1ULL << 62)
/* After an exec, the open file goes on describing the old memory. */
#define PAGE_MAP_LIFE MILLISECOND

static int read_maps(const struct target_reader *reader, pid_t pid, byte_vector *text,
                     char program[PATH_MAX])
{
    (void)reader;
    pid_t task = procfs_find_live_thread(pid, program);
    return task ? procfs_read(task, "maps", text) : -ESRCH;
}

/* Opening the file costs several times what reading it does, and pages are read in bursts. */
static int open_page_map(pid_t task)
{
    static _Thread_local struct {
        pid_t task;
        int descriptor;
        int64_t good_until;
    } last = {.descriptor = -1};
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (last.task != task || now > last.good_until || last.descriptor < 0) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/pagemap", task);
        close_descriptor(&last.descriptor);
        last.descriptor = open(path, O_RDONLY | O_CLOEXEC);
        last.task = task;
        last.good_until = now + PAGE_MAP_LIFE;
    }
    return last.descriptor;
}

/* Any other page would have to come from a file or a userfaultfd, which may never answer. */
static bool is_in_memory_or_swap(pid_t task, uint64_t address)
{
    uint64_t entry = 0;
    off_t offset = address / getpagesize() * sizeof(entry);
    /* A kernel can be built without that file. */
    return pread(open_page_map(task), &entry, sizeof(entry), offset) < 0 ||
           (entry & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED));
}

static bool read_page(const struct target_reader *reader, pid_t task, uint64_t address,
                      uint8_t page[TARGET_PAGE_SIZE])
{
    (void)reader;
    struct iovec local = {page, TARGET_PAGE_SIZE};
    struct iovec remote = {(void *)address, TARGET_PAGE_SIZE};
    return is_in_memory_or_swap(task, address) &&
           process_vm_readv(task, &local, 1, &remote, 1, 0) == TARGET_PAGE_SIZE;
}

const struct target_reader live_targets = {read_maps, read_page, read_untouched_page};
