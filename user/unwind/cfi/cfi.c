#include "unwind/cfi/cfi.h"

#include <dwarf.h>
#include <elf.h>
#include <sys/param.h>

#include "base/allowance.h"
#include "binary/section.h"
#include "unwind/cfi/cfi_entry.h"

enum {
    MAX_SCANNED_ENTRIES = 4 << 20,
    MOST_WORK_AT_ONCE = 128 << 20,
    WORK_PER_MILLISECOND = 16 << 10,
};

struct index_entry {
    uint64_t start;
    uint64_t offset;
};

/* One section's functions in address order: the linker's table if there is one, or else our own. */
struct source {
    struct cfi_section section;
    struct span table;
    uint64_t table_base;
    VECTOR(struct index_entry) scanned;
    size_t count;
    struct cfi_function function; /* the last one read */
    size_t last_count;            /* its index plus one, or 0 */
};

struct cfi {
    struct binary *binary;
    struct binary *debug; /* a reference, or NULL */
    struct source eh_frame;
    struct source debug_frame;
    struct section *debug_frame_section;
    bool is_debug_frame_loaded;
    struct allowance allowance;
};

static struct index_entry entry_at(const struct source *source, size_t index)
{
    if (!source->table.data)
        return source->scanned.items[index];
    int32_t pair[2];
    memcpy(pair, source->table.data + index * sizeof(pair), sizeof(pair));
    return (struct index_entry){source->table_base + pair[0],
                                source->table_base + pair[1] - source->section.address};
}

static int compare_entries(const void *left, const void *right)
{
    return COMPARE(((const struct index_entry *)left)->start,
                   ((const struct index_entry *)right)->start);
}

static void scan(struct source *source)
{
    uint64_t offset = 0;
    for (size_t seen = 0; seen < MAX_SCANNED_ENTRIES; seen++) {
        /* The linker leaves a discarded function's entry at address zero, over live code. */
        if (cfi_read_function(&source->section, offset, &source->function) &&
            source->function.start)
            vector_push(&source->scanned, {source->function.start, offset});
        offset = cfi_next_entry(&source->section, offset);
        if (!offset)
            break;
    }
    vector_sort(&source->scanned, compare_entries);
    source->count = source->scanned.count;
}

static void read_header(const struct binary *binary, uint64_t address, struct source *source)
{
    struct cursor cursor = cursor_at(binary_bytes_at(binary, address), 0);
    uint8_t version = cursor_u8(&cursor);
    uint8_t section_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);
    uint8_t table_encoding = cursor_u8(&cursor);
    uint64_t section =
        cfi_read_encoded(&cursor, section_encoding, address, source->section.address_size);
    if (version != 1 || cursor.failed)
        return;
    source->section.address = section;
    source->section.bytes = binary_bytes_at(binary, section);
    uint32_t count =
        cfi_read_encoded(&cursor, count_encoding, address, source->section.address_size);
    if (table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !count)
        return;
    source->table = cursor_bytes(&cursor, count * 8ULL);
    source->table_base = address;
    source->count = source->table.size / 8;
}

int cfi_open(struct binary *binary, struct cfi **cfi)
{
    *cfi = must_calloc(1, sizeof(**cfi));
    (*cfi)->binary = binary;
    struct source *source = &(*cfi)->eh_frame;
    source->section.address_size = binary->is_64_bit ? 8 : 4;

    const struct binary_segment *header = binary_find_segment(binary, PT_GNU_EH_FRAME);
    if (header)
        read_header(binary, header->address, source);
    if (source->count)
        return 0;
    const struct binary_section *section = binary_find_section(binary, ".eh_frame");
    if (section && section->bytes.data) {
        source->section.address = section->address;
        source->section.bytes = section->bytes;
    }
    scan(source);
    return 0;
}

void cfi_destroy(struct cfi *cfi)
{
    if (!cfi)
        return;
    vector_deinit(&cfi->eh_frame.scanned);
    vector_deinit(&cfi->debug_frame.scanned);
    section_destroy(cfi->debug_frame_section);
    binary_release(cfi->debug);
    free(cfi);
}

void cfi_add_debug_file(struct cfi *cfi, struct binary *debug)
{
    if (cfi->debug || cfi->debug_frame_section || !binary_find_section(debug, ".debug_frame"))
        return;
    cfi->debug = binary_retain(debug);
    cfi->is_debug_frame_loaded = false;
}

static struct source *load_debug_frame(struct cfi *cfi)
{
    if (!cfi->is_debug_frame_loaded &&
        section_open(cfi->debug ?: cfi->binary, ".debug_frame", &cfi->debug_frame_section) == 0) {
        cfi->debug_frame.section = (struct cfi_section){
            .bytes = section_contents(cfi->debug_frame_section),
            .address_size = cfi->eh_frame.section.address_size,
            .is_debug_frame = true,
        };
        scan(&cfi->debug_frame);
    }
    cfi->is_debug_frame_loaded = true;
    return &cfi->debug_frame;
}

static bool has_count_up_to(const struct source *source, uint64_t address, size_t count)
{
    return count && count < source->count && entry_at(source, count - 1).start <= address &&
           address < entry_at(source, count).start;
}

/* Of functions that start at or before the address. Most often it is in the last, or the next. */
static size_t count_up_to(const struct source *source, uint64_t address)
{
    for (size_t count = source->last_count; count <= source->last_count + 1; count++)
        if (has_count_up_to(source, address, count))
            return count;
    return SEARCH_FIRST_NOT(i, 0, source->count, entry_at(source, i).start <= address);
}

/* Also lowers `next_start` to where the source's next function begins. */
static struct cfi_function *find_in(struct source *source, uint64_t address, uint64_t *next_start)
{
    size_t count = count_up_to(source, address);
    if (count < source->count)
        *next_start = MIN(*next_start, MAX(entry_at(source, count).start, address + 1));
    /* Most often the following functions are next, and their entries can lie anywhere. */
    if (count + 2 < source->count)
        __builtin_prefetch(
            span_from(source->section.bytes, entry_at(source, count + 2).offset).data);
    struct cfi_function *function = &source->function;
    bool is_found = count && (count == source->last_count ||
                              cfi_read_function(&source->section,
                                                entry_at(source, count - 1).offset, function));
    source->last_count = is_found ? count : 0;
    return is_found && function->start <= address && address < function->end ? function : NULL;
}

static struct cfi_function *find(struct cfi *cfi, uint64_t address, uint64_t *next_start)
{
    *next_start = UINT64_MAX;
    struct cfi_function *function = find_in(&cfi->eh_frame, address, next_start);
    return function ? function : find_in(load_debug_frame(cfi), address, next_start);
}

bool cfi_function_at(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end)
{
    uint64_t next_start;
    const struct cfi_function *function = find(cfi, address, &next_start);
    if (function) {
        *start = function->start;
        *end = function->end;
    }
    return function;
}

bool cfi_next_function(struct cfi *cfi, uint64_t start, uint64_t end, struct cfi_extent *extent)
{
    for (uint64_t next_start; start < end; start = next_start) {
        const struct cfi_function *function = find(cfi, start, &next_start);
        if (!function)
            continue;
        *extent = (struct cfi_extent){function->start, function->end, start,
                                      MIN(function->end, next_start)};
        return true;
    }
    return false;
}

bool cfi_spend(struct cfi *cfi, size_t work)
{
    if (!allowance_remains(&cfi->allowance, MOST_WORK_AT_ONCE, WORK_PER_MILLISECOND))
        return false;
    cfi->allowance.left -= work;
    return true;
}

static bool may_run(struct cfi *cfi, const struct cfi_function *function)
{
    return cfi_spend(cfi, function->common.program.size + function->program.size);
}

void cfi_visit_rows(struct cfi *cfi, uint64_t start, uint64_t end, cfi_row_visitor *visit,
                    void *context)
{
    while (start < end) {
        uint64_t next_start;
        struct cfi_function *function = find(cfi, start, &next_start);
        if (function && may_run(cfi, function))
            cfi_run_program(function, start, MIN(end, next_start), visit, context);
        start = next_start;
        if (function && function->end < next_start)
            start = function->end;
    }
}

static void copy_row(const struct cfi_row *row, void *copy)
{
    *(struct cfi_row *)copy = *row;
}

bool cfi_row_at(struct cfi *cfi, uint64_t address, struct cfi_row *row)
{
    uint64_t next_start;
    struct cfi_function *function = find(cfi, address, &next_start);
    row->end = 0;
    if (function && may_run(cfi, function))
        cfi_run_program(function, function->start, address + 1, copy_row, row);
    return row->end > address;
}
