#include "symbols/debug/debug_links.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <lzma.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    CHECKSUM_STEP = 4 << 20,
    MOST_HOLES = 64 << 20,
    MOST_TIMES_STORED_SIZE = 200,
    XZ_MEMORY_LIMIT = 80 << 20, /* `xz -9` needs 65 MiB */
};

static struct span stored_bytes(const struct binary *binary, const char *name)
{
    const struct binary_section *section = binary_find_section(binary, name);
    return section ? section->bytes : (struct span){0};
}

bool binary_has_dwarf(const struct binary *binary)
{
    return stored_bytes(binary, ".debug_info").size || stored_bytes(binary, ".zdebug_info").size;
}

bool binary_has_symbol_table(const struct binary *binary)
{
    return stored_bytes(binary, ".symtab").size;
}

bool binary_is_only_debug_data(const struct binary *binary)
{
    const struct binary_section *text = binary_find_section(binary, ".text");
    return text && text->type == SHT_NOBITS;
}

static struct cursor link_cursor(const struct binary *binary, const char *name)
{
    struct span bytes = stored_bytes(binary, name);
    return cursor_at(span_slice(bytes, 0, MIN(bytes.size, PATH_MAX)), 0);
}

bool debug_link_read(const struct binary *binary, struct debug_link *link)
{
    struct cursor cursor = link_cursor(binary, ".gnu_debuglink");
    link->name = cursor_string(&cursor);
    cursor_bytes(&cursor, -cursor.position & 3);
    link->checksum = cursor_u32(&cursor);
    return !cursor.failed && link->name[0] && !strchr(link->name, '/');
}

/* Holes cost their maker nothing, and seconds a gigabyte to read. Some file systems count no
 * blocks. */
static bool is_mostly_holes(const struct stat *status)
{
    return status->st_blocks &&
           (status->st_size - MOST_HOLES) / MOST_TIMES_STORED_SIZE / 512 > status->st_blocks;
}

bool debug_link_matches(const struct debug_link *link, const struct binary *candidate)
{
    struct span bytes = candidate->image.bytes;
    if (bytes.size > DEBUG_LINK_MAX_FILE_SIZE || is_mostly_holes(&candidate->status))
        return false;
    uint32_t checksum = 0;
    for (size_t done = 0; done < bytes.size; done += CHECKSUM_STEP) {
        checksum = crc32(checksum, bytes.data + done, MIN(CHECKSUM_STEP, bytes.size - done));
        image_trim(&candidate->image);
    }
    return checksum == link->checksum;
}

static bool set_id(struct supplement_link *link, struct span id)
{
    if (!id.size || id.size > BINARY_MAX_BUILD_ID)
        return false;
    for (size_t i = 0; i < id.size; i++)
        snprintf(link->id + 2 * i, 3, "%02x", id.data[i]);
    return true;
}

/* DWARF 5's form of the link. The supplement has this section too, with the same checksum. */
static bool read_debug_sup(const struct binary *binary, bool of_supplement,
                           struct supplement_link *link)
{
    struct cursor cursor = link_cursor(binary, ".debug_sup");
    cursor_u16(&cursor);
    bool is_supplement = cursor_u8(&cursor);
    link->path = cursor_string(&cursor);
    uint64_t size = cursor_uleb(&cursor);
    return is_supplement == of_supplement && set_id(link, cursor_bytes(&cursor, size));
}

bool supplement_link_read(const struct binary *binary, struct supplement_link *link)
{
    struct cursor cursor = link_cursor(binary, ".gnu_debugaltlink");
    link->path = cursor_string(&cursor);
    return set_id(link, cursor_bytes(&cursor, cursor_remaining(&cursor))) ||
           read_debug_sup(binary, false, link);
}

bool supplement_link_matches(const struct supplement_link *link, const struct binary *candidate)
{
    struct supplement_link own;
    return strcmp(link->id, read_debug_sup(candidate, true, &own) ? own.id : candidate->build_id) ==
           0;
}

static int inflate_xz(struct span compressed, byte_vector *output)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
    stream.next_in = compressed.data;
    stream.avail_in = MIN(compressed.size, MINI_DEBUG_MAX_SIZE);
    while (status == LZMA_OK && output->count < MINI_DEBUG_MAX_SIZE) {
        size_t capacity = MAX(2 * output->count, 65536);
        uint8_t *grown = realloc(output->items, capacity);
        if (!grown)
            break;
        output->items = grown;
        stream.next_out = grown + output->count;
        stream.avail_out = capacity - output->count;
        status = lzma_code(&stream, LZMA_FINISH);
        output->count = stream.total_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END ? 0 : status == LZMA_OK ? -EFBIG : -EINVAL;
}

int mini_debug_open(const struct binary *binary, struct binary **symbols)
{
    struct span compressed = stored_bytes(binary, ".gnu_debugdata");
    if (!compressed.size)
        return -ENOENT;
    AUTO_VECTOR byte_vector bytes = {0};
    int result = inflate_xz(compressed, &bytes);
    return result < 0
               ? result
               : binary_from_memory((struct span){bytes.items, bytes.count}, binary->path, symbols);
}

/* Some build systems give every binary the same build ID. */
bool has_same_layout(const struct binary *binary, const struct binary *candidate)
{
    const struct binary_section *text = binary_find_section(binary, ".text");
    const struct binary_section *other = binary_find_section(candidate, ".text");
    return binary->machine == candidate->machine &&
           (!text || !other || (text->address == other->address && text->size == other->size));
}

bool debug_file_belongs_to(const struct binary *candidate, const struct binary *binary)
{
    struct debug_link link;
    return has_same_layout(binary, candidate) &&
           (binary->build_id[0] && candidate->build_id[0]
                ? strcmp(binary->build_id, candidate->build_id) == 0
                : debug_link_read(binary, &link) && debug_link_matches(&link, candidate));
}
