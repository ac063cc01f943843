#include "runtimes/go/leaks/spans.h"

#include "base/text.h"
#include "machine.h"

enum {
    ARENA_SHIFT = 26,
    ARENA_COUNT = 1 << 22,
    PAGES_IN_ARENA = 1 << (ARENA_SHIFT - GO_PAGE_SHIFT),
    MOST_ARENAS = GO_LARGEST_HEAP_GB << (30 - ARENA_SHIFT),
    MOST_MAPPED_ARENAS = 1 << 16,
    SPAN_IN_USE = 1,
    CLASS_HAS_NO_POINTERS = 1,
};

/* x86-64 counts from the lowest negative address. */
static uint64_t arena_index(uint64_t address)
{
    return (address >> ARENA_SHIFT) + (CALL_PUSHES ? ARENA_COUNT / 2 : 0);
}

void go_spans_deinit(struct go_spans *spans)
{
    vector_deinit(&spans->in_use);
    table_deinit(&spans->arenas);
}

static uint64_t arena_at(struct go_program *process, uint64_t address)
{
    uint64_t arenas = go_program_variable(process, process->internals->variables.arenas);
    uint64_t index = arena_index(address);
    return index < ARENA_COUNT ? remote_word(&process->memory, arenas + 8 * index) : 0;
}

/* Empty unless it is in use. */
static struct go_span parse_span(const struct go_heap_fields *fields, struct span bytes)
{
    struct go_span span = {
        .start = span_word(bytes, fields->span_start),
        .object_size = span_word(bytes, fields->span_object_size),
        .specials = span_word(bytes, fields->span_specials),
        .has_pointers = !(span_number(bytes, fields->span_class, 1) & CLASS_HAS_NO_POINTERS),
    };
    uint64_t pages = span_word(bytes, fields->span_pages);
    span.end = span.start + (pages << GO_PAGE_SHIFT);
    bool is_sound = span_number(bytes, fields->span_state, 1) == SPAN_IN_USE &&
                    pages <= MOST_ARENAS * PAGES_IN_ARENA && span.end > span.start &&
                    span.object_size && span.object_size <= span.end - span.start;
    return is_sound ? span : (struct go_span){0};
}

/* Before its spans an arena had a bitmap, of one size in Go 1.19 and another until Go 1.22. */
static bool find_table_offset(struct go_spans *spans, struct go_program *process, uint64_t object)
{
    static const uint64_t offsets[] = {0, (1 << 20) + (16 << 10), 2 << 20};
    const struct go_heap_fields *fields = &process->internals->heap;
    uint64_t entry = arena_at(process, object) + 8 * ((object >> GO_PAGE_SHIFT) % PAGES_IN_ARENA);
    AUTO_FREE uint8_t *bytes = must_calloc(1, fields->span_size);
    for (size_t i = 0; i < ARRAY_COUNT(offsets); i++) {
        spans->table_offset = offsets[i];
        if (!remote_read(&process->memory, remote_word(&process->memory, entry + offsets[i]), bytes,
                         fields->span_size))
            continue;
        struct go_span span = parse_span(fields, (struct span){bytes, fields->span_size});
        if (object >= span.start && object < span.end && span.has_pointers)
            return true;
    }
    return false;
}

/* The entries of free pages are stale, so a span counts only where its own first page lists it. */
static bool add_arena(struct go_spans *spans, struct go_program *process, uint64_t arena,
                      uint64_t base, struct remote_batch *batch)
{
    const struct go_heap_fields *fields = &process->internals->heap;
    AUTO_FREE uint64_t *entries = must_calloc(PAGES_IN_ARENA, sizeof(*entries));
    if (!remote_read(&process->memory, arena + spans->table_offset, entries,
                     PAGES_IN_ARENA * sizeof(*entries)))
        return false;
    remote_batch_clear(batch);
    for (size_t page = 0; page < PAGES_IN_ARENA; page++)
        if (entries[page] && (!page || entries[page] != entries[page - 1]))
            remote_batch_add(batch, entries[page], fields->span_size);
    if (!remote_batch_read(batch, &process->memory))
        return false;
    size_t piece = 0;
    for (size_t page = 0; page < PAGES_IN_ARENA;) {
        size_t first = page++;
        while (page < PAGES_IN_ARENA && entries[page] == entries[first])
            page++;
        if (!entries[first])
            continue;
        struct go_span span = parse_span(fields, remote_batch_piece(batch, piece++));
        uint64_t covered =
            spans->in_use.count ? spans->in_use.items[spans->in_use.count - 1].end : 0;
        uint64_t first_page = (span.start - base) >> GO_PAGE_SHIFT;
        if (span.start >= covered && first_page >= first && first_page < page)
            vector_push(&spans->in_use, span);
    }
    return true;
}

/* The runtime's table of arenas is mostly untouched pages, so only what is mapped is looked up. */
static bool list_mapped_arenas(pid_t task, u64_vector *bases)
{
    AUTO_VECTOR byte_vector maps = {0};
    if (procfs_read(task, "maps", &maps) < 0)
        return false;
    char *text = (char *)maps.items;
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        uint64_t start = strtoull(line, &line, 16);
        uint64_t end = strtoull(line + 1, &line, 16);
        if (!starts_with(line, " rw-p"))
            continue;
        for (uint64_t base = start >> ARENA_SHIFT << ARENA_SHIFT; base < end;
             base += 1 << ARENA_SHIFT) {
            if (bases->count == MOST_MAPPED_ARENAS)
                return false;
            if (!bases->count || base > bases->items[bases->count - 1])
                vector_push(bases, base);
        }
    }
    return true;
}

bool go_spans_read(struct go_spans *spans, struct go_program *process, uint64_t known_object)
{
    AUTO_VECTOR u64_vector bases = {0};
    CLEANUP(remote_batch_deinit) struct remote_batch batch = {0};
    spans->in_use.count = 0;
    if (!find_table_offset(spans, process, known_object) ||
        !list_mapped_arenas(process->memory.task, &bases))
        return false;
    vector_for_each(base, &bases) {
        uint64_t arena = arena_at(process, *base);
        if (!arena)
            continue;
        table_insert(&spans->arenas, arena_index(*base));
        if (spans->arenas.count > MOST_ARENAS || !add_arena(spans, process, arena, *base, &batch))
            return false;
    }
    return go_spans_object_at(spans, known_object).start;
}

struct go_range go_spans_object_at(const struct go_spans *spans, uint64_t address)
{
    size_t count = vector_count_up_to(&spans->in_use, start, address);
    if (!count || address >= spans->in_use.items[count - 1].end)
        return (struct go_range){0};
    const struct go_span *span = &spans->in_use.items[count - 1];
    uint64_t start = address - (address - span->start) % span->object_size;
    return (struct go_range){start, start + span->object_size};
}

bool go_spans_cover(const struct go_spans *spans, uint64_t address)
{
    return table_find(&spans->arenas, arena_index(address));
}
