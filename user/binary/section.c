#include "binary/section.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/clock.h"

enum {
    BLOCK_SIZE = 64 * 1024,
    LONGEST_STRING = 64 * 1024,
    SMALL_SECTION = 16 << 20,
    FIRST_TRIM_THRESHOLD = 8 << 20,
    /* A checkpoint is a copy of zlib's state, from which inflating can start again. */
    CHECKPOINT_MEMORY = 40 * 1024,
    USUAL_CHECKPOINTS = 128,
    MOST_CHECKPOINTS = 2048,
    FEWEST_BLOCKS_PER_CHECKPOINT = 8,
    USUAL_BLOCKS_PER_CHECKPOINT = 32,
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
    size_t resident;
    size_t trim_threshold;

    uint8_t *contents;
    bool *is_present; /* by block */
    uint64_t next_block;
    uint64_t first_damaged_block;
    uint64_t inflated_since_threshold;
    unsigned blocks_since_pause;
    bool has_gone_back;
    const int64_t *deadline;
    bool is_out_of_time;

    z_stream zlib;
    z_stream *checkpoints; /* the state before each `checkpoint_stride`-th block */
    size_t checkpoint_count;
    uint64_t checkpoint_stride;
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer zstd_input;
};

static uint64_t block_count(const struct section *section)
{
    return howmany(section->size, BLOCK_SIZE);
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
    } else if (strncmp(header->name, ".zdebug", 7) == 0) {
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
static uint64_t choose_stride(uint64_t blocks)
{
    uint64_t stride = MIN(howmany(blocks, USUAL_CHECKPOINTS), USUAL_BLOCKS_PER_CHECKPOINT);
    stride = MAX(stride, howmany(blocks, MOST_CHECKPOINTS));
    return MAX(stride, FEWEST_BLOCKS_PER_CHECKPOINT);
}

static int prepare_to_inflate(struct section *section)
{
    if (section->size > SECTION_MAX_SIZE ||
        (section->size > SMALL_SECTION && section->size / SECTION_MAX_RATIO > section->stored.size))
        return -EFBIG;
    void *contents = mmap(NULL, block_count(section) * BLOCK_SIZE, PROT_NONE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (contents == MAP_FAILED)
        return -ENOMEM;
    madvise(contents, block_count(section) * BLOCK_SIZE, MADV_NOHUGEPAGE);
    section->contents = contents;
    section->is_present = must_calloc(block_count(section), sizeof(bool));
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
    section->checkpoint_stride = choose_stride(block_count(section));
    section->checkpoints =
        must_calloc(howmany(block_count(section), section->checkpoint_stride), sizeof(z_stream));
    section->checkpoints[0].next_in = section->stored.data;
    section->checkpoint_count = inflateInit(&section->checkpoints[0]) == Z_OK;
    /* The checksum comes at the end of the stream, long after what it covers has been used. */
    inflateValidate(&section->checkpoints[0], 0);
    return section->checkpoint_count ? 0 : -ENOMEM;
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
        inflateEnd(&section->checkpoints[i]);
    inflateEnd(&section->zlib);
    ZSTD_freeDCtx(section->zstd);
    if (section->contents)
        munmap(section->contents, block_count(section) * BLOCK_SIZE);
    free(section->checkpoints);
    free(section->is_present);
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
    inflateEnd(&section->zlib);
    section->zlib = (z_stream){0};
    bool is_copied = inflateCopy(&section->zlib, &section->checkpoints[nearest]) == Z_OK;
    section->next_block = is_copied ? nearest * section->checkpoint_stride : UINT64_MAX;
    return is_copied;
}

static bool inflate_zlib(struct section *section, uint8_t *output, size_t size)
{
    z_stream *stream = &section->zlib;
    if (section->next_block == section->checkpoint_count * section->checkpoint_stride &&
        inflateCopy(&section->checkpoints[section->checkpoint_count], stream) == Z_OK)
        section->checkpoint_count++;
    size_t remaining = section->stored.data + section->stored.size - stream->next_in;
    /* No block needs more input than this, unless it is padded to waste time. */
    stream->avail_in = MIN(remaining, 4 * BLOCK_SIZE);
    stream->next_out = output;
    stream->avail_out = size;
    int result = inflate(stream, Z_NO_FLUSH);
    return (result == Z_OK || result == Z_STREAM_END) && !stream->avail_out;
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

/* Only writable memory counts against a worker's limit, so the reservation opens as it is used. */
static uint8_t *make_writable(struct section *section, uint64_t block)
{
    uint8_t *start = section->contents + block * BLOCK_SIZE;
    return mprotect(start, BLOCK_SIZE, PROT_READ | PROT_WRITE) == 0 ? start : NULL;
}

static bool load_block(struct section *section, uint64_t wanted)
{
    section->has_gone_back |= wanted < section->next_block && section->next_block != UINT64_MAX;
    if (wanted >= section->first_damaged_block || section->is_out_of_time ||
        section->resident + BLOCK_SIZE > SECTION_MAX_RESIDENT || !seek_towards(section, wanted))
        return false;
    /* Blocks on the way pass through the wanted one, unless reading is apt to come back to them. */
    bool keeps_all = section->has_gone_back || section->compression == ZSTD;
    uint8_t *wanted_place = make_writable(section, wanted);
    while (section->next_block <= wanted) {
        uint64_t block = section->next_block;
        bool is_kept = block == wanted || (keeps_all && !section->is_present[block] &&
                                           section->resident < section->trim_threshold);
        uint8_t *place = is_kept && block != wanted ? make_writable(section, block) : wanted_place;
        if (!place || !inflate_next_block(section, place))
            return false;
        section->is_present[block] |= is_kept;
        section->resident += is_kept ? BLOCK_SIZE : 0;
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
        section->resident = MIN(section->resident + size, section->size);
        return span_slice(section->stored, offset, size);
    }
    if (size > SECTION_MAX_RESIDENT)
        return (struct span){0};
    for (uint64_t block = offset / BLOCK_SIZE; block * BLOCK_SIZE < offset + size; block++)
        if (!section->is_present[block] && !load_block(section, block))
            return (struct span){0};
    return (struct span){section->contents + offset, size};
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
    return section->resident + (section->checkpoint_count + 1) * CHECKPOINT_MEMORY +
           ZSTD_sizeof_DCtx(section->zstd);
}

void section_trim(struct section *section)
{
    if (!section || !section->resident)
        return;
    section->resident = 0;
    image_trim(&section->binary->image);
    if (section->compression == STORED)
        return;
    madvise(section->contents, block_count(section) * BLOCK_SIZE, MADV_DONTNEED);
    mprotect(section->contents, block_count(section) * BLOCK_SIZE, PROT_NONE);
    memset(section->is_present, 0, block_count(section) * sizeof(bool));
}

void section_trim_if_large(struct section *section)
{
    if (section && section->resident > section->trim_threshold)
        section_trim(section);
}

void section_set_deadline(struct section *section, const int64_t *deadline)
{
    if (section)
        section->deadline = deadline;
}
