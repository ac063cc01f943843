#include "observe/remote_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "process/procfs.h"

int remote_memory_open(struct remote_memory *memory, pid_t pid)
{
    char path[PATH_MAX];
    *memory = (struct remote_memory){procfs_find_live_thread(pid, path) ?: pid, -1};
    snprintf(path, sizeof(path), "/proc/%d/mem", memory->task);
    memory->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return memory->descriptor >= 0 ? 0 : errno == ENOENT ? -ESRCH : -errno;
}

void remote_memory_close(struct remote_memory *memory)
{
    close_descriptor(&memory->descriptor);
}

/* An address that is not mapped is an error, but an address space that is gone is empty. */
bool remote_memory_is_alive(const struct remote_memory *memory)
{
    char byte;
    return memory->descriptor >= 0 && pread(memory->descriptor, &byte, 1, 0) != 0 &&
           (remote_read(memory, 0, &byte, 1) || errno != ESRCH);
}

bool remote_read(const struct remote_memory *memory, uint64_t address, void *copy, size_t size)
{
    struct iovec local = {copy, size};
    struct iovec remote = {(void *)address, size};
    return process_vm_readv(memory->task, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

uint64_t remote_word(const struct remote_memory *memory, uint64_t address)
{
    uint64_t word;
    return remote_read(memory, address, &word, sizeof(word)) ? word : 0;
}

void remote_batch_deinit(struct remote_batch *batch)
{
    vector_deinit(&batch->pieces);
    vector_deinit(&batch->bytes);
}

void remote_batch_clear(struct remote_batch *batch)
{
    batch->pieces.count = batch->size = 0;
}

void remote_batch_add(struct remote_batch *batch, uint64_t address, size_t size)
{
    vector_push(&batch->pieces, {address, size, batch->size});
    batch->size += size;
}

bool remote_batch_read(struct remote_batch *batch, const struct remote_memory *memory)
{
    vector_reserve(&batch->bytes, batch->size);
    bool is_whole = true;
    for (size_t next = 0; next < batch->pieces.count;) {
        struct remote_piece *pieces = batch->pieces.items + next;
        size_t count = MIN(batch->pieces.count - next, IOV_MAX);
        struct iovec remote[IOV_MAX];
        size_t joined = 0;
        /* The kernel looks up the pages of each part anew. */
        for (size_t i = 0; i < count; i++) {
            if (!i || pieces[i].address != pieces[i - 1].address + pieces[i - 1].size)
                remote[joined++] = (struct iovec){(void *)pieces[i].address, 0};
            remote[joined - 1].iov_len += pieces[i].size;
        }
        struct iovec local = {batch->bytes.items + pieces->position,
                              batch->size - pieces->position};
        ssize_t result = process_vm_readv(memory->task, &local, 1, remote, joined, 0);
        /* The kernel stops at the first piece that it cannot read. */
        size_t done = 0;
        for (size_t left = MAX(result, 0); done < count && pieces[done].size <= left; done++)
            left -= pieces[done].size;
        if (done < count) {
            pieces[done++].size = 0;
            is_whole = false;
        }
        next += done;
    }
    return is_whole;
}

struct span remote_batch_piece(const struct remote_batch *batch, size_t index)
{
    const struct remote_piece *piece = &batch->pieces.items[index];
    return (struct span){batch->bytes.items + piece->position, piece->size};
}
