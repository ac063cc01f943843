#include "capture/kernel/maps.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

void kernel_maps_init(struct kernel_maps *maps)
{
    *maps = (struct kernel_maps){.space_by_pid = -1, .chunks = -1, .records = -1};
}

void kernel_maps_deinit(struct kernel_maps *maps)
{
    vector_for_each(memory, &maps->views)
        munmap(memory->iov_base, memory->iov_len);
    vector_deinit(&maps->views);
    close_descriptor(&maps->space_by_pid);
    close_descriptor(&maps->chunks);
    close_descriptor(&maps->records);
    kernel_maps_init(maps);
}

bool kernel_maps_list_id(struct kernel_maps *maps, pid_t id)
{
    uint64_t bit = 1ULL << id % 64;
    return id < MAX_PID &&
           !(__atomic_fetch_or(&maps->target_ids[id / 64], bit, __ATOMIC_SEQ_CST) & bit);
}

bool kernel_maps_lists_id(const struct kernel_maps *maps, pid_t id)
{
    return id < MAX_PID && maps->target_ids[id / 64] >> id % 64 & 1;
}

/* If one of these fails, the kernel misses, and the general walker still gives the right stack. */
void kernel_maps_set_space(struct kernel_maps *maps, uint32_t pid, uint32_t space)
{
    bpf_map_update_elem(maps->space_by_pid, &pid, &space, BPF_ANY);
}

void kernel_maps_clear_space(struct kernel_maps *maps, uint32_t pid)
{
    bpf_map_delete_elem(maps->space_by_pid, &pid);
}

void kernel_maps_set_chunk(struct kernel_maps *maps, uint64_t key, struct chunk chunk)
{
    bpf_map_update_elem(maps->chunks, &key, &chunk, BPF_ANY);
}

void kernel_maps_clear_chunk(struct kernel_maps *maps, uint64_t key)
{
    bpf_map_delete_elem(maps->chunks, &key);
}

struct counters kernel_maps_totals(const struct kernel_maps *maps)
{
    struct counters totals = {0};
    for (uint32_t slot = 0; slot < maps->sizes.slots; slot++) {
        totals.taken += maps->counters[slot].taken;
        totals.untracked += maps->counters[slot].untracked;
        totals.lost_totals += maps->counters[slot].lost_totals;
        totals.skipped_ticks += maps->counters[slot].skipped_ticks;
        totals.lost += maps->counters[slot].lost;
        totals.emulated_hits += maps->counters[slot].emulated_hits;
        totals.stepped_hits += maps->counters[slot].stepped_hits;
        totals.unfollowed_blocks += maps->counters[slot].unfollowed_blocks;
        totals.run_time += maps->counters[slot].run_time;
    }
    return totals;
}
