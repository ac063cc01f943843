#include "symbols/elf/load_bias.h"

#include <elf.h>
#include <sys/param.h>

#include "symbols/debug/debug_links.h"

bool mapping_is_whole_segment(const struct profile_mapping *mapping, const struct binary *binary,
                              uint64_t *bias)
{
    static const uint64_t page_sizes[] = {4096, 16384, 65536};
    size_t match_count = 0;
    vector_for_each(segment, &binary->segments) {
        if (segment->type != PT_LOAD || !(segment->flags & PF_X))
            continue;
        for (size_t i = 0; i < ARRAY_COUNT(page_sizes); i++) {
            uint64_t start = segment->address & -page_sizes[i];
            uint64_t end = (segment->address + segment->memory_size - 1) | (page_sizes[i] - 1);
            if (end + 1 - start != mapping->limit - mapping->start ||
                mapping->start % page_sizes[i])
                continue;
            *bias = mapping->start - start;
            match_count++;
            break;
        }
    }
    return match_count == 1;
}

/*
 * A debug file keeps its segments' addresses and sizes, but not their offsets. Linkers put each at
 * the first offset after the one before that agrees with its address, so they can be had again.
 */
static int bias_from_debug_file(const struct profile_mapping *mapping, const struct binary *debug,
                                uint64_t *bias)
{
    struct binary original = {0};
    uint64_t offset = 0;
    vector_for_each(kept, &debug->segments) {
        if (kept->type != PT_LOAD)
            continue;
        struct binary_segment segment = *kept;
        segment.offset = offset + (segment.address - offset) % MAX(segment.alignment, 1);
        segment.file_size = segment.memory_size;
        offset = segment.offset + segment.file_size;
        if (segment.flags & PF_X)
            vector_push(&original.segments, segment);
    }
    int result = binary_load_bias(&original.segments, mapping->start, mapping->limit,
                                  mapping->file_offset, bias);
    vector_deinit(&original.segments);
    return result;
}

int mapping_load_bias(const struct profile_mapping *mapping, const struct binary *binary,
                      uint64_t *bias)
{
    /* Some tools write ELF addresses, under a mapping that is only a name. */
    bool is_made_up = !mapping->start && !mapping->file_offset &&
                      (!mapping->limit || mapping->limit == UINT64_MAX);
    *bias = 0;
    if (is_made_up || (binary->type == ET_EXEC && mapping->start))
        return 0;
    if (!binary_is_only_debug_data(binary))
        return binary_load_bias(&binary->segments, mapping->start, mapping->limit,
                                mapping->file_offset, bias);
    return mapping_is_whole_segment(mapping, binary, bias)
               ? 0
               : bias_from_debug_file(mapping, binary, bias);
}
