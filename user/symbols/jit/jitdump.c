#include "symbols/jit/jitdump.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

#define MAGIC 0x4a695444
#define V8_PADDING 0xdeadbeef

enum {
    HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    LOAD_RECORD_SIZE = 56, /* up to the name */
    LOAD_CODE_SIZE_OFFSET = 40,
    UNWIND_RECORD_SIZE = 40, /* up to the data */
    LONGEST_FIXED_PART = 64,
    USES_PROCESSOR_CLOCK = 1,
    /* V8 shifts line addresses by the size of the ELF header that `perf inject` will add. */
    V8_LINE_ADDRESS_EXCESS = 64,
    MOST_PENDING_LINES = 4096,
};

enum record_type {
    CODE_LOAD,
    CODE_MOVE,
    CODE_LINES,
    CODE_UNWINDING = 4,
};

static struct cursor read_at(int descriptor, uint64_t offset, void *buffer, size_t size)
{
    ssize_t got = pread(descriptor, buffer, size, offset);
    return cursor_at((struct span){buffer, MAX(got, 0)}, 0);
}

static bool read_header(struct jitdump *dump, int descriptor)
{
    uint8_t buffer[HEADER_SIZE];
    struct cursor cursor = read_at(descriptor, 0, buffer, sizeof(buffer));
    uint32_t magic = cursor_u32(&cursor);
    cursor_u32(&cursor); /* version */
    uint32_t size = cursor_u32(&cursor);
    cursor_u32(&cursor); /* machine */
    uint32_t padding = cursor_u32(&cursor);
    cursor_bytes(&cursor, 4 + 8); /* process and time */
    uint64_t flags = cursor_u64(&cursor);
    if (cursor.failed || magic != MAGIC || size < HEADER_SIZE)
        return false;
    dump->read_size = size;
    dump->has_usable_times = !(flags & USES_PROCESSOR_CLOCK);
    dump->line_address_excess = padding == V8_PADDING ? V8_LINE_ADDRESS_EXCESS : 0;
    return true;
}

static void add_stay(struct jitdump *dump, struct jitted_code code, uint64_t size)
{
    /* A time in the future comes from some other clock. */
    if (code.from < 0 || code.from > clock_read(CLOCK_MONOTONIC))
        dump->has_usable_times = false;
    if (range_index_add(&dump->code, code.start, code.start + size, dump->stays.count))
        vector_push(&dump->stays, code);
}

static void read_load(struct jitdump *dump, struct cursor *cursor, int64_t time,
                      struct table *latest)
{
    cursor_bytes(cursor, 4 + 4 + 8); /* process, thread and another copy of the address */
    uint64_t start = cursor_u64(cursor);
    uint64_t size = cursor_u64(cursor);
    uint64_t unwind_record = TAKE(dump->pending_unwind, 0);
    if (cursor->failed)
        return;
    const struct table_entry *lines = table_find(&dump->pending_lines, start);
    struct jitted_code code = {
        start, start, time, INT64_MAX, dump->read_size, lines ? lines->value : 0, unwind_record};
    table_remove(&dump->pending_lines, start);
    if (latest->count)
        table_insert(latest, start)->value = dump->stays.count;
    add_stay(dump, code, size);
}

static void read_move(struct jitdump *dump, struct cursor *cursor, int64_t time,
                      struct table *latest)
{
    cursor_bytes(cursor, 4 + 4 + 8);
    uint64_t old_start = cursor_u64(cursor);
    uint64_t new_start = cursor_u64(cursor);
    uint64_t size = cursor_u64(cursor);
    /* Most runtimes never move code, so this table is made only for the first move. */
    for (size_t i = latest->count ? dump->stays.count : 0; i < dump->stays.count; i++)
        table_insert(latest, dump->stays.items[i].start)->value = i;
    const struct table_entry *old = table_find(latest, old_start);
    if (cursor->failed || !old || old->value >= dump->stays.count)
        return;
    struct jitted_code code = dump->stays.items[old->value];
    dump->stays.items[old->value].until = time;
    code.start = new_start;
    code.from = time;
    code.until = INT64_MAX;
    table_insert(latest, new_start)->value = dump->stays.count;
    add_stay(dump, code, size);
}

/* The data is an .eh_frame and its header. A header alone says to follow the frame pointer. */
static uint64_t read_eh_frame_size(struct cursor *cursor, uint32_t record_size)
{
    uint64_t size = cursor_u64(cursor);
    uint64_t header_size = cursor_u64(cursor);
    return !cursor->failed && size <= JITDUMP_MAX_UNWIND_SIZE && header_size <= size &&
                   UNWIND_RECORD_SIZE + size <= record_size
               ? size - header_size
               : 0;
}

static bool is_full(const struct jitdump *dump)
{
    return dump->record_count >= JITDUMP_MAX_RECORDS || dump->stays.count >= JITDUMP_MAX_FUNCTIONS;
}

void jitdump_update(struct jitdump *dump, int descriptor)
{
    struct stat status;
    if (file_status(descriptor, &status) < 0 ||
        (!dump->read_size && !read_header(dump, descriptor)))
        return;
    uint64_t file_size = status.st_size;
    CLEANUP(table_deinit) struct table latest = {0}; /* start address to index in `stays` */
    for (; !is_full(dump); dump->record_count++) {
        uint8_t buffer[LONGEST_FIXED_PART];
        struct cursor cursor = read_at(descriptor, dump->read_size, buffer, sizeof(buffer));
        uint32_t type = cursor_u32(&cursor);
        uint32_t size = cursor_u32(&cursor);
        int64_t time = cursor_u64(&cursor);
        /* The writer may be in the middle of the last record. */
        if (cursor.failed || size < RECORD_HEADER_SIZE || dump->read_size + size > file_size)
            return;
        cursor.bytes.size = MIN(cursor.bytes.size, size);
        if (type == CODE_LOAD) {
            read_load(dump, &cursor, time, &latest);
        } else if (type == CODE_MOVE) {
            read_move(dump, &cursor, time, &latest);
        } else if (type == CODE_LINES) {
            if (dump->pending_lines.count > MOST_PENDING_LINES)
                table_deinit(&dump->pending_lines);
            table_insert(&dump->pending_lines, cursor_u64(&cursor))->value = dump->read_size;
        } else if (type == CODE_UNWINDING) {
            dump->pending_unwind = read_eh_frame_size(&cursor, size) ? dump->read_size : 0;
            dump->has_unwind_data |= dump->pending_unwind != 0;
        }
        dump->read_size += size;
    }
}

void jitdump_deinit(struct jitdump *dump)
{
    vector_deinit(&dump->stays);
    vector_deinit(&dump->lines);
    vector_deinit(&dump->unwind_data);
    range_index_deinit(&dump->code);
    table_deinit(&dump->pending_lines);
    *dump = (struct jitdump){0};
}

size_t jitdump_memory(const struct jitdump *dump)
{
    return range_index_memory(&dump->code) + dump->stays.count * sizeof(struct jitted_code) +
           dump->lines.capacity + dump->unwind_data.capacity;
}

const struct jitted_code *jitdump_find(struct jitdump *dump, uint64_t address, int64_t time)
{
    time = time && dump->has_usable_times ? time : 0;
    /* What was left unread may have replaced any of the code. */
    if (is_full(dump) && dump->stays.count &&
        (!time || time > dump->stays.items[dump->stays.count - 1].from))
        return NULL;
    const struct jitted_code *latest = NULL;
    range_index_for_each(range, &dump->code, address) {
        const struct jitted_code *code = &dump->stays.items[range->value];
        if ((!time || code->from <= time) && (!latest || code > latest))
            latest = code;
    }
    return latest && time < latest->until ? latest : NULL;
}

static struct cursor read_lines(struct jitdump *dump, int descriptor, uint64_t record)
{
    if (dump->lines_record != record) {
        uint8_t buffer[RECORD_HEADER_SIZE];
        struct cursor header = read_at(descriptor, record, buffer, sizeof(buffer));
        cursor_u32(&header);
        uint32_t size = cursor_u32(&header);
        size = MIN(size, JITDUMP_MAX_LINES_SIZE);
        vector_reserve(&dump->lines, size);
        dump->lines.count = read_at(descriptor, record, dump->lines.items, size).bytes.size;
        dump->lines_record = record;
    }
    return cursor_at((struct span){dump->lines.items, dump->lines.count}, RECORD_HEADER_SIZE + 8);
}

static void find_line(struct cursor cursor, uint64_t address, struct symbol_frame *frame)
{
    uint64_t best_start = 0;
    const char *file = "";
    for (uint64_t count = cursor_u64(&cursor); count > 0; count--) {
        uint64_t start = cursor_u64(&cursor);
        uint32_t line = cursor_u32(&cursor);
        cursor_u32(&cursor); /* discriminator */
        const char *written = cursor_string(&cursor);
        file = strcmp(written, "\xff") == 0 ? file : written;
        if (cursor.failed)
            return;
        if (start > address || start < best_start)
            continue;
        best_start = start;
        frame->line = line;
        frame->file = strnlen(file, PATH_MAX) < PATH_MAX ? file : "";
    }
}

bool jitdump_describe(struct jitdump *dump, int descriptor, const struct jitted_code *code,
                      uint64_t address, struct symbol_frame *frame)
{
    struct cursor name =
        read_at(descriptor, code->record + LOAD_RECORD_SIZE, dump->name, sizeof(dump->name) - 1);
    dump->name[name.bytes.size] = '\0';
    *frame = (struct symbol_frame){.name = dump->name, .system_name = "", .file = ""};
    if (code->lines_record)
        find_line(read_lines(dump, descriptor, code->lines_record),
                  address - code->start + code->first_start + dump->line_address_excess, frame);
    return dump->name[0];
}

/*
 * The specification has the header first. But V8 and CPython write it last, which is how perf reads
 * it, and their offsets assume perf's layout: the .eh_frame follows the code, aligned to 8 bytes.
 */
struct span jitdump_read_eh_frame(struct jitdump *dump, int descriptor,
                                  const struct jitted_code *code, uint64_t *address)
{
    uint8_t buffer[UNWIND_RECORD_SIZE];
    struct cursor load =
        read_at(descriptor, code->record + LOAD_CODE_SIZE_OFFSET, buffer, sizeof(uint64_t));
    uint64_t code_size = cursor_u64(&load);
    *address = code->first_start + code_size + -code_size % 8;
    if (!code->unwind_record)
        return (struct span){0};
    struct cursor record = read_at(descriptor, code->unwind_record, buffer, sizeof(buffer));
    cursor_u32(&record); /* type */
    uint32_t record_size = cursor_u32(&record);
    cursor_u64(&record); /* time */
    uint64_t size = read_eh_frame_size(&record, record_size);
    vector_reserve(&dump->unwind_data, size);
    return read_at(descriptor, code->unwind_record + UNWIND_RECORD_SIZE, dump->unwind_data.items,
                   size)
        .bytes;
}
