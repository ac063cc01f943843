#include "capture/kernel/sizes.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "probe_site.h"
#include "sources/source.h"

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    FEW_SAMPLES_IN_A_SECOND = 64,
};

uint32_t power_of_two(uint64_t wanted, uint32_t least, uint32_t most)
{
    while (least < wanted && least < most)
        least *= 2;
    return least;
}

/*
 * An open code file holds two descriptors. Twice as many files again can be held by each of two
 * recordings, and by the jobs that wait for a slow worker.
 */
static uint32_t open_file_limit(uint32_t cpus)
{
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t spare = limit.rlim_cur - MIN(limit.rlim_cur, 3ULL * cpus + 64);
    return MAX(MIN(spare / 8, 1024), 4);
}

uint32_t sizes_slots_of(const struct trigger *trigger)
{
    return trigger->plan_probes ? PROBE_SLOTS : 1;
}

int sizes_choose(const struct capture_options *options, struct sizes *sizes)
{
    struct cpu_list possible;
    struct cpu_list online;
    int result = cpu_list_read("possible", &possible);
    if (result < 0 || (result = cpu_list_read("online", &online)) < 0)
        return result;
    uint64_t cpus = cpu_list_end(&online);
    const struct capture_targets *targets = &options->targets;
    size_t listed = targets->follows_children ? 0 : targets->pids.count + targets->tids.count;
    uint64_t bursts = options->source->is_thinned ? 4 : 1;
    *sizes = (struct sizes){
        .cpus = cpu_list_end(&possible),
        /* A twentieth of a second in which every sample is a miss with 32 KiB of stack. */
        .ring = power_of_two(cpus * options->rate * bursts * 32 * KIB / 20, 4 * MIB, 32 * MIB),
        .event_ring = cpus <= 16   ? 256 * KIB
                      : cpus <= 64 ? 128 * KIB
                                   : 64 * KIB,
        .spaces = listed ? listed + 1 : MIN(1024 + 8 * cpus, 2048),
        .space_mappings = listed && listed < 16 ? 2 * MAX_SPACE_MAPPINGS : 6 * MAX_SPACE_MAPPINGS,
        .pool_words = power_of_two(cpus * 512 * KIB, 4 * MIB, 16 * MIB) / sizeof(uint64_t),
        .rules = MAX_RULES,
        .cache_entries = power_of_two(cpus * 8 * KIB, 32 * KIB, 512 * KIB),
        .sent_entries = power_of_two(cpus * 4 * KIB, 32 * KIB, 256 * KIB),
        .stack_bytes = 2 * MIB,
        .code_files = open_file_limit(cpus),
    };
    /* A large file's chunks take about 700 words each, but a host can have many small files. */
    sizes->chunks = sizes->pool_words / 32;
    /* The ring still holds a second of misses, and so few cost little if a table is too small. */
    if (options->source->keeps_to_rate && cpus * options->rate <= FEW_SAMPLES_IN_A_SECOND) {
        sizes->ring = FEW_SAMPLES_IN_A_SECOND * 32 * KIB;
        sizes->spaces = listed ? sizes->spaces : 512;
        sizes->space_mappings = MIN(sizes->space_mappings, 4 * MAX_SPACE_MAPPINGS);
        sizes->chunks /= 4;
        sizes->sent_entries /= 8;
        sizes->stack_bytes /= 8;
    }
    trigger_for_each(trigger, options->source)
        sizes->slots_per_cpu += sizes_slots_of(*trigger);
    sizes->slots = sizes->cpus * sizes->slots_per_cpu + 1;
    if (options->has_small_tables) {
        sizes->ring = 4 * MIB;
        sizes->spaces = 2;
        sizes->pool_words = 8 * KIB;
        sizes->chunks = 8;
        sizes->rules = 128;
        sizes->cache_entries = sizes->sent_entries = 16;
        sizes->stack_bytes = 16 * KIB;
        sizes->code_files = 4;
    }
    return 0;
}
