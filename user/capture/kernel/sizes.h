/* How large the rings and tables are, for a number of CPUs and a rate. */
#pragma once

#include "capture/options.h"

struct sizes {
    uint32_t cpus;       /* possible ones */
    uint32_t ring;       /* bytes */
    uint32_t event_ring; /* bytes, for each CPU */
    uint32_t slots_per_cpu;
    uint32_t slots;
    uint32_t spaces;
    uint32_t space_mappings; /* of all spaces together */
    uint32_t pool_words;
    uint32_t chunks;
    uint32_t rules;
    uint32_t cache_entries;
    uint32_t sent_entries;
    uint32_t stack_bytes; /* of frames that user space keeps by ID, before it starts afresh */
    uint32_t code_files;
};

/* The first power of two from `least` on that reaches `wanted`, but no more than `most`. */
uint32_t power_of_two(uint64_t wanted, uint32_t least, uint32_t most);

struct trigger;
/* On each CPU. */
uint32_t sizes_slots_of(const struct trigger *trigger);

int sizes_choose(const struct capture_options *options, struct sizes *sizes);
