#include "binary/section.h"

#include <elf.h>
#include <errno.h>
#include <sys/param.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/text.h"
#include "binary/block_store.h"
#include "binary/inflater.h"

enum {
    BLOCK_SIZE = STORED_BLOCK_SIZE,
    LONGEST_STRING = 64 * 1024,
    SMALL_SECTION = 16 << 20,
    FIRST_TRIM_THRESHOLD = 8 << 20,
    /* A checkpoint is a copy of the inflater, from which inflating can start again. */
    USUAL_CHECKPOINT_MEMORY = 5 << 20,
    MOST_CHECKPOINT_MEMORY = 80 << 20,
    /* How many times its own size lies between one and the next. */
    LEAST_CHECKPOINT_SPACING = 12,
    USUAL_CHECKPOINT_SPACING = 50,
    BLOCKS_BETWEEN_PAUSES = 256,
    LARGEST_ZSTD_WINDOW_LOG = 25,
};

enum compression {
    STORED = 0,
    ZLIB = 1, /* these two are ELF's numbers */
    ZSTD = 2,
};

struct section {
    struct binary *binary;
    enum compression compression;
    struct span stored;
    uint64_t size;
    size_t plain_bytes_read; /* since the last trim */
    size_t trim_threshold;

    struct block_store blocks;
    uint64_t next_block;
    uint64_t first_damaged_block;
    uint64_t inflated_since_threshold;
    unsigned blocks_since_pause;
    bool has_gone_back;
    const int64_t *deadline;
    bool is_out_of_time;

    struct inflater *inflater;
    struct inflater **checkpoints; /* the state before each `checkpoint_stride`-th block */
    size_t checkpoint_count;
    uint64_t checkpoint_stride;
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer zstd_input;
};

static uint64_t block_count(const struct section *section)
{
    return howmany(section->size, BLOCK_SIZE);
}

static size_t bytes_in_use(const struct section *section)
{
    return section->plain_bytes_read + section->blocks.used_count * BLOCK_SIZE;
}

static size_t bytes_held(const struct section *section)
{
    return bytes_in_use(section) + section->blocks.retired_count * BLOCK_SIZE;
}

static int read_compression_header(struct section *section, const struct binary_section *header)
{
    struct cursor cursor = cursor_at(header->bytes, 0);
    size_t word = section->binary->is_64_bit ? 8 : 4;
    if (header->flags & SHF_COMPRESSED) {
        uint32_t type = cursor_unsigned(&cursor, word);
        if (type != ZLIB && type != ZSTD)
            return -EINVAL;
        section->compression = type;
        section->size = cursor_unsigned(&cursor, word);
        cursor_bytes(&cursor, word);
    } else if (starts_with(header->name, ".zdebug")) {
        struct span magic = cursor_bytes(&cursor, 4);
        if (!magic.data || memcmp(magic.data, "ZLIB", 4) != 0)
            return -EINVAL;
        section->compression = ZLIB;
        section->size = __builtin_bswap64(cursor_u64(&cursor));
    } else {
        section->size = header->bytes.size;
    }
    section->stored = span_from(header->bytes, cursor.position);
    return cursor.failed || !section->size ? -EINVAL : 0;
}

/* Checkpoints cost memory, and the gaps between them cost time whenever reading goes back. */
static uint64_t choose_stride(uint64_t size)
{
    uint64_t spacing = MIN(size / USUAL_CHECKPOINT_MEMORY, USUAL_CHECKPOINT_SPACING);
    spacing = MAX(spacing, howmany(size, MOST_CHECKPOINT_MEMORY));
    spacing = MAX(spacing, LEAST_CHECKPOINT_SPACING);
    return howmany(spacing * inflater_memory(), BLOCK_SIZE);
}

static int prepare_to_inflate(struct section *section)
{
    if (section->size > SECTION_MAX_SIZE ||
        (section->size > SMALL_SECTION && section->size / SECTION_MAX_RATIO > section->stored.size))
        return -EFBIG;
    if (block_store_init(&section->blocks, block_count(section)) < 0)
        return -ENOMEM;
    section->first_damaged_block = block_count(section);
    section->next_block = UINT64_MAX;
    if (section->compression == ZSTD) {
        /* zstd's state cannot be copied, so going back means starting over. */
        section->trim_threshold = SECTION_MAX_RESIDENT / 4;
        section->zstd = ZSTD_createDCtx();
        if (section->zstd)
            ZSTD_DCtx_setParameter(section->zstd, ZSTD_d_windowLogMax, LARGEST_ZSTD_WINDOW_LOG);
        return section->zstd ? 0 : -ENOMEM;
    }
    section->checkpoint_stride = choose_stride(section->size);
    section->checkpoints = must_calloc(howmany(block_count(section), section->checkpoint_stride),
                                       sizeof(struct inflater *));
    section->checkpoints[0] = inflater_create(section->stored);
    section->checkpoint_count = 1;
    return section->checkpoints[0] ? 0 : -EINVAL;
}

int section_open(struct binary *binary, const char *name, struct section **section)
{
    const struct binary_section *header = binary_find_section(binary, name);
    if (!header) {
        AUTO_FREE char *old_name = must_format(".z%s", name + 1);
        header = binary_find_section(binary, old_name);
    }
    if (!header || !header->bytes.size)
        return -ENOENT;

    struct section *created = must_calloc(1, sizeof(*created));
    created->binary = binary_retain(binary);
    created->trim_threshold = FIRST_TRIM_THRESHOLD;
    int result = read_compression_header(created, header);
    if (result == 0 && created->compression != STORED)
        result = prepare_to_inflate(created);
    if (result < 0)
        section_destroy(created);
    else
        *section = created;
    return result;
}

void section_destroy(struct section *section)
{
    if (!section)
        return;
    for (size_t i = 0; i < section->checkpoint_count; i++)
        inflater_destroy(section->checkpoints[i]);
    inflater_destroy(section->inflater);
    ZSTD_freeDCtx(section->zstd);
    block_store_deinit(&section->blocks);
    free(section->checkpoints);
    binary_release(section->binary);
    free(section);
}

/* Puts the decompressor at the block, or as near before it as can be had for free. */
static bool seek_towards(struct section *section, uint64_t block)
{
    if (section->compression == ZSTD) {
        if (section->next_block > block) {
            ZSTD_DCtx_reset(section->zstd, ZSTD_reset_session_only);
            section->zstd_input = (ZSTD_inBuffer){section->stored.data, section->stored.size, 0};
            section->next_block = 0;
        }
        return true;
    }
    size_t nearest = MIN(block / section->checkpoint_stride, section->checkpoint_count - 1);
    if (section->next_block <= block && section->next_block >= nearest * section->checkpoint_stride)
        return true;
    inflater_destroy(section->inflater);
    section->inflater = inflater_copy(section->checkpoints[nearest]);
    section->next_block = section->inflater ? nearest * section->checkpoint_stride : UINT64_MAX;
    return section->inflater;
}

static bool inflate_zlib(struct section *section, uint8_t *output, size_t size)
{
    if (section->next_block == section->checkpoint_count * section->checkpoint_stride &&
        (section->checkpoints[section->checkpoint_count] = inflater_copy(section->inflater)))
        section->checkpoint_count++;
    /* No block needs more input than this, unless it is padded to waste time. */
    return inflater_fill(section->inflater, output, size, 4 * BLOCK_SIZE);
}

static bool inflate_zstd(struct section *section, uint8_t *output, size_t size)
{
    ZSTD_inBuffer *input = &section->zstd_input;
    ZSTD_outBuffer buffer = {output, size, 0};
    input->size = MIN(section->stored.size, input->pos + 8 * BLOCK_SIZE);
    while (buffer.pos < size) {
        size_t progress = input->pos + buffer.pos;
        if (ZSTD_isError(ZSTD_decompressStream(section->zstd, &buffer, input)) ||
            input->pos + buffer.pos == progress)
            return false;
    }
    return true;
}

static bool inflate_next_block(struct section *section, uint8_t *output)
{
    size_t size = MIN(BLOCK_SIZE, section->size - section->next_block * BLOCK_SIZE);
    if (!(section->compression == ZSTD ? inflate_zstd : inflate_zlib)(section, output, size)) {
        section->first_damaged_block = section->next_block;
        section->next_block = UINT64_MAX;
        return false;
    }
    section->next_block++;
    section->inflated_since_threshold += BLOCK_SIZE;
    return true;
}

/* Between stretches of inflating. False once the time is up. */
static bool take_stock(struct section *section)
{
    section->blocks_since_pause = 0;
    image_trim(&section->binary->image);
    /* Much repeated work means that too little is being kept. */
    if (section->inflated_since_threshold > 2 * section->size &&
        section->trim_threshold < SECTION_MAX_RESIDENT / 2) {
        section->trim_threshold *= 2;
        section->inflated_since_threshold = section->size;
    }
    section->is_out_of_time =
        section->deadline && clock_read(CLOCK_THREAD_CPUTIME_ID) > *section->deadline;
    return !section->is_out_of_time;
}

static bool load_block(struct section *section, uint64_t wanted)
{
    section->has_gone_back |= wanted < section->next_block && section->next_block != UINT64_MAX;
    if (wanted >= section->first_damaged_block || section->is_out_of_time ||
        bytes_in_use(section) + BLOCK_SIZE > SECTION_MAX_RESIDENT || !seek_towards(section, wanted))
        return false;
    /* Blocks on the way pass through the wanted one, unless reading is apt to come back to them. */
    bool keeps_all = section->has_gone_back || section->compression == ZSTD;
    uint8_t *wanted_place = block_store_make_room(&section->blocks, wanted);
    while (section->next_block <= wanted) {
        uint64_t block = section->next_block;
        bool is_kept = block == wanted || (keeps_all && !block_store_has(&section->blocks, block) &&
                                           bytes_in_use(section) < section->trim_threshold);
        uint8_t *place = is_kept && block != wanted ? block_store_make_room(&section->blocks, block)
                                                    : wanted_place;
        if (!place || !inflate_next_block(section, place))
            return false;
        if (is_kept)
            block_store_use(&section->blocks, block);
        if (++section->blocks_since_pause == BLOCKS_BETWEEN_PAUSES && !take_stock(section))
            return false;
    }
    return true;
}

uint64_t section_size(const struct section *section)
{
    return section ? section->size : 0;
}

struct span section_read(struct section *section, uint64_t offset, uint64_t size)
{
    if (!section || offset > section->size || size > section->size - offset)
        return (struct span){0};
    if (section->compression == STORED) {
        section->plain_bytes_read = MIN(section->plain_bytes_read + size, section->size);
        return span_slice(section->stored, offset, size);
    }
    if (size > SECTION_MAX_RESIDENT)
        return (struct span){0};
    for (uint64_t block = offset / BLOCK_SIZE; block * BLOCK_SIZE < offset + size; block++) {
        if (!block_store_has(&section->blocks, block) && !load_block(section, block))
            return (struct span){0};
        block_store_use(&section->blocks, block);
    }
    return (struct span){section->blocks.start + offset, size};
}

struct span section_read_up_to(struct section *section, uint64_t offset, uint64_t size)
{
    return section_read(section, offset, MIN(size, section_size(section) - offset));
}

const char *section_string(struct section *section, uint64_t offset)
{
    for (size_t size = 256; size <= LONGEST_STRING; size *= 16) {
        struct span bytes = section_read_up_to(section, offset, size);
        if (!bytes.size)
            return NULL;
        if (memchr(bytes.data, '\0', bytes.size))
            return (const char *)bytes.data;
    }
    return NULL;
}

size_t section_memory(const struct section *section)
{
    if (!section || section->compression == STORED)
        return 0;
    return bytes_held(section) + (section->checkpoint_count + 1) * inflater_memory() +
           ZSTD_sizeof_DCtx(section->zstd);
}

void section_trim(struct section *section)
{
    if (!section || !bytes_held(section))
        return;
    image_trim(&section->binary->image);
    section->plain_bytes_read = 0;
    if (section->compression != STORED)
        block_store_clear(&section->blocks);
}

void section_trim_if_large(struct section *section)
{
    if (!section || bytes_in_use(section) <= section->trim_threshold)
        return;
    if (section->compression == STORED || bytes_held(section) > 2 * section->trim_threshold) {
        section_trim(section);
    } else {
        image_trim(&section->binary->image);
        block_store_retire_all(&section->blocks);
    }
}

void section_set_deadline(struct section *section, const int64_t *deadline)
{
    if (section)
        section->deadline = deadline;
}
