/*
 * Go's tables, types and code. The input is a whole ELF file, or else changes to a small Go
 * program: two bytes that choose the program, then three for each change, an offset and a new byte.
 */
#include <elf.h>
#include <sys/param.h>

#include "../unit/support/go_image.h"
#include "base/log.h"
#include "runtimes/go/binary/pclntab.h"
#include "runtimes/go/rules.h"
#include "runtimes/go/symbols.h"

enum {
    LOOKUPS = 64
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct span changed_image(struct span input, struct go_image *image)
{
    static const unsigned releases[] = {2, 10, 12, 15, 16, 18, 20, 26, 99};
    struct cursor cursor = cursor_at(input, 0);
    unsigned release = releases[cursor_u8(&cursor) % ARRAY_COUNT(releases)];
    uint8_t way = cursor_u8(&cursor);
    go_image_build((struct go_image_options){release, way & 1, way & 2, .is_plugin = way & 8},
                   image);
    if (way & 4)
        image->bytes[offsetof(Elf64_Ehdr, e_machine)] = EM_AARCH64;
    while (cursor_remaining(&cursor) >= 3) {
        unsigned offset = cursor_u16(&cursor) % GO_IMAGE_SIZE;
        image->bytes[offset] = cursor_u8(&cursor);
    }
    return (struct span){image->bytes, GO_IMAGE_SIZE};
}

static void look_up(struct binary *binary, uint64_t start, uint64_t end)
{
    struct go_symbols *symbols;
    if (go_symbols_open(binary, &symbols) < 0)
        abort();
    AUTO_VECTOR symbol_frames frames = {0};
    for (uint64_t i = 0; i < LOOKUPS; i++)
        go_symbols_lookup(symbols, start + (end - start) / LOOKUPS * i, &frames);
    vector_for_each(frame, &frames)
        if (strlen(frame->name) + strlen(frame->file) > 2 * binary->image.bytes.size)
            abort();
    go_symbols_destroy(symbols);
}

struct range {
    uint64_t start, end;
};

static void check_order(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    struct range *left = context;
    if (start < left->start || end <= start || end > left->end || rule->kind == RULE_MISSING)
        abort();
    left->start = end;
}

static void visit_rules(struct binary *binary, uint64_t start)
{
    struct go_rules *go = go_rules_open(binary);
    struct range range = {start, start + MIN(CHUNK_SIZE, UINT64_MAX - start)};
    go_rules_visit(go, range.start, range.end, check_order, &range);
    go_rules_destroy(go);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_image image;
    struct span bytes = {data, size};
    if (size < SELFMAG || memcmp(data, ELFMAG, SELFMAG) != 0)
        bytes = changed_image(bytes, &image);
    log_set_level(LOG_LEVEL_ERROR);
    AUTO_BINARY struct binary *binary = NULL;
    struct go_table table;
    if (binary_from_memory(bytes, "input", &binary) < 0 || go_table_init(&table, binary) < 0)
        return 0;
    visit_rules(binary, table.start);
    look_up(binary, table.start, table.end);
    go_table_deinit(&table);
    return 0;
}
