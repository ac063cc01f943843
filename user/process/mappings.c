#include "process/mappings.h"

#include <sys/param.h>

#include "base/text.h"

/* Past this, a process loses frames instead of taking all our memory. */
enum {
    MAX_REPLACED = 65536,
};

/* What lies in a wider gap is more likely data than code. */
#define WIDEST_BRIDGE (16ULL << 20)

static struct mapping retained(struct mapping mapping)
{
    if (mapping.file)
        mapping.file->references++;
    return mapping;
}

void mapped_file_release(struct mapped_file *file)
{
    if (file && --file->references == 0)
        free(file);
}

static void release(const struct mapping *mapping)
{
    mapped_file_release(mapping->file);
}

void mappings_deinit(struct mappings *mappings)
{
    vector_for_each(mapping, &mappings->current)
        release(mapping);
    vector_for_each(mapping, &mappings->replaced)
        release(mapping);
    vector_deinit(&mappings->current);
    vector_deinit(&mappings->replaced);
}

void mappings_inherit(struct mappings *child, const struct mappings *parent)
{
    vector_reserve(&child->current, parent->current.count);
    vector_for_each(mapping, &parent->current)
        vector_push(&child->current, retained(*mapping));
}

bool mapping_is_anonymous(const char *path)
{
    return starts_with_any(path, PREFIXES("//anon", "/dev/zero", "/anon_hugepage", "/SYSV")) ||
           (path[0] != '/' && strcmp(path, "[vdso]") != 0);
}

struct mapped_file *mapped_file_create(const struct mapping_report *report, int64_t time)
{
    static const char deleted[] = " (deleted)";
    if (mapping_is_anonymous(report->path))
        return NULL;
    size_t length = strlen(report->path);
    if (length > strlen(deleted) && strcmp(report->path + length - strlen(deleted), deleted) == 0)
        length -= strlen(deleted);
    struct mapped_file *file = must_calloc(1, sizeof(*file) + length + 1);
    file->references = 1;
    file->device = report->device;
    file->inode = report->inode;
    file->generation = report->generation;
    file->seen_at = time;
    memcpy(file->path, report->path, length);
    return file;
}

static struct mapping part_of(struct mapping mapping, uint64_t start, uint64_t end)
{
    mapping.offset += start - mapping.start;
    mapping.start = start;
    mapping.end = end;
    return retained(mapping);
}

static void insert(struct mappings *mappings, size_t index, struct mapping mapping)
{
    vector_push(&mappings->current, mapping);
    struct mapping *place = &mappings->current.items[index];
    memmove(place + 1, place, (mappings->current.count - 1 - index) * sizeof(*place));
    *place = mapping;
}

/* Takes the added range out of the mapping at `index`. */
static void cut(struct mappings *mappings, size_t index, const struct mapping *added)
{
    struct mapping old = mappings->current.items[index];
    vector_remove(&mappings->current, index, 1);
    if (old.end > added->end)
        insert(mappings, index, part_of(old, added->end, old.end));
    if (old.start < added->start)
        insert(mappings, index, part_of(old, old.start, added->start));
    if (mappings->replaced.count < MAX_REPLACED) {
        old.until = added->from;
        vector_push(&mappings->replaced,
                    part_of(old, MAX(old.start, added->start), MIN(old.end, added->end)));
    }
    mappings->replaced_at = MAX(mappings->replaced_at, added->from);
    release(&old);
}

void mappings_remove(struct mappings *mappings, uint64_t start, uint64_t end, int64_t time)
{
    /* Those that were replaced stay in order. */
    cut(mappings, vector_count_up_to(&mappings->current, end, start),
        &(struct mapping){start, end, .from = MAX(time, mappings->replaced_at)});
}

bool mappings_bridge(struct mappings *mappings, uint64_t start, uint64_t end, bool only_looks_below)
{
    if (mappings->current.count < MANY_MAPPINGS)
        return false;
    size_t index = vector_count_up_to(&mappings->current, end, start);
    struct mapping *below = index ? &mappings->current.items[index - 1] : NULL;
    struct mapping *above =
        index < mappings->current.count ? &mappings->current.items[index] : NULL;
    if (above && above->start < end)
        return !above->file && above->start <= start && end <= above->end;
    uint64_t gap_below = below && !below->file ? start - below->end : UINT64_MAX;
    uint64_t gap_above =
        above && !above->file && !only_looks_below ? above->start - end : UINT64_MAX;
    if (MIN(gap_below, gap_above) > WIDEST_BRIDGE)
        return false;
    if (gap_below <= gap_above)
        below->end = end;
    else
        above->start = start;
    return true;
}

bool mappings_add(struct mappings *mappings, struct mapping mapping)
{
    size_t index = vector_count_up_to(&mappings->current, end, mapping.start);
    /* JITs flip their pages between writable and executable all the time; that changes nothing. */
    if (index > 0 && !mapping.file && !mappings->current.items[index - 1].file &&
        mappings->current.items[index - 1].end == mapping.start)
        index--;
    while (index < mappings->current.count) {
        struct mapping old = mappings->current.items[index];
        if (!old.file && !mapping.file && old.start <= mapping.end) {
            vector_remove(&mappings->current, index, 1);
            mapping.start = MIN(mapping.start, old.start);
            mapping.end = MAX(mapping.end, old.end);
        } else if (old.start < mapping.end) {
            cut(mappings, index, &mapping);
            index += old.start < mapping.start;
        } else {
            break;
        }
    }
    /* Anonymous memory has no history of its own: what it replaced comes first in a look-up. */
    if (!mapping.file)
        mapping.from = mapping.offset = 0;
    bool has_room = mappings->current.count < MAX_MAPPINGS;
    if (has_room)
        insert(mappings, index, mapping);
    else
        release(&mapping);
    return has_room;
}

void mappings_reveal(struct mappings *mappings, struct mapping mapping)
{
    size_t index = vector_count_up_to(&mappings->current, end, mapping.start);
    struct mapping old = index < mappings->current.count ? mappings->current.items[index] : mapping;
    if (old.file || old.start > mapping.start || old.end < mapping.end)
        return release(&mapping);
    mappings->current.items[index] = mapping;
    if (old.end > mapping.end)
        insert(mappings, index + 1, (struct mapping){mapping.end, old.end, .until = FOREVER});
    if (old.start < mapping.start)
        insert(mappings, index, (struct mapping){old.start, mapping.start, .until = FOREVER});
}

bool mappings_overlap(const struct mappings *mappings, uint64_t start, uint64_t end)
{
    size_t index = vector_count_up_to(&mappings->current, end, start);
    return index < mappings->current.count && mappings->current.items[index].start < end;
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address, int64_t time)
{
    /* They were replaced in order, so the first that lasted past the time is the one. */
    for (size_t i = time < mappings->replaced_at
                        ? vector_count_up_to(&mappings->replaced, until, time)
                        : SIZE_MAX;
         i < mappings->replaced.count; i++) {
        const struct mapping *mapping = &mappings->replaced.items[i];
        if (mapping->start <= address && address < mapping->end)
            return mapping->from <= time ? mapping : NULL;
    }
    if (time < mappings->replaced_at && mappings->replaced.count == MAX_REPLACED)
        return NULL;
    size_t index = vector_count_up_to(&mappings->current, start, address);
    const struct mapping *mapping = index ? &mappings->current.items[index - 1] : NULL;
    return mapping && address < mapping->end && mapping->from <= time ? mapping : NULL;
}

void mappings_forget_before(struct mappings *mappings, int64_t time)
{
    size_t count = vector_count_up_to(&mappings->replaced, until, time);
    for (size_t i = 0; i < count; i++)
        release(&mappings->replaced.items[i]);
    vector_remove(&mappings->replaced, 0, count);
}
