#include "process/remapped_text.h"

#include <elf.h>
#include <sys/param.h>

static void restore_segment(struct mappings *mappings, const struct mapping_report *program,
                            const struct binary_segment *segment, uint64_t bias)
{
    uint64_t start = segment->address + bias;
    uint64_t end = start + segment->file_size;
    vector_for_each(mapping, &mappings->current) {
        uint64_t kept_start = MAX(mapping->start, start - segment->offset);
        uint64_t kept_end = MIN(mapping->end, roundup(end, 4096));
        if (mapping->file || mapping->end <= start || mapping->start >= end ||
            kept_start >= kept_end)
            continue;
        mapping->file = mapped_file_create(program, clock_read(CLOCK_MONOTONIC));
        if (!mapping->file)
            return;
        mapping->file->is_program = true;
        mapping->start = kept_start;
        mapping->end = kept_end;
        mapping->offset = segment->offset + mapping->start - start;
    }
}

void restore_remapped_text(struct mappings *mappings, const struct mapping_report *program,
                           const binary_segments *segments, uint64_t bias)
{
    vector_for_each(segment, segments)
        if (segment->type == PT_LOAD && (segment->flags & PF_X))
            restore_segment(mappings, program, segment, bias);
}
