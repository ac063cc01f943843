#include "profile/formats/gzip.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>

#include "base/file.h"

enum {
    USUAL_LEVEL = 4, /* zlib's own takes twice as long over a profile, to save 4% */
    /* Above this many bytes, compression's CPU time matters more than its last tenth. */
    LARGE_PROFILE = 1 << 20,
    QUICK_LEVEL = 2,
    GZIP_WINDOW = 16 + MAX_WBITS, /* zlib's way of asking for the gzip wrapper */
    DEFAULT_MEMORY_LEVEL = 8,
    CHUNK_SIZE = 16384,
};

int gzip_level_for(size_t size)
{
    return size > LARGE_PROFILE ? QUICK_LEVEL : USUAL_LEVEL;
}

int gzip_writer_init(struct gzip_writer *writer, FILE *stream, int level)
{
    *writer = (struct gzip_writer){.stream = stream};
    int status = deflateInit2(&writer->deflater, level, Z_DEFLATED, GZIP_WINDOW,
                              DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    return status == Z_OK ? 0 : -ENOMEM;
}

void gzip_writer_deinit(struct gzip_writer *writer)
{
    deflateEnd(&writer->deflater);
}

void gzip_write(struct gzip_writer *writer, struct span bytes, bool is_last)
{
    writer->deflater.next_in = bytes.data;
    writer->deflater.avail_in = bytes.size;
    do {
        uint8_t chunk[CHUNK_SIZE];
        writer->deflater.next_out = chunk;
        writer->deflater.avail_out = sizeof(chunk);
        deflate(&writer->deflater, is_last ? Z_FINISH : Z_NO_FLUSH);
        fwrite(chunk, 1, sizeof(chunk) - writer->deflater.avail_out, writer->stream);
    } while (writer->deflater.avail_out == 0);
    writer->deflater.next_out = NULL;
}

void gzip_compress(struct span bytes, byte_vector *packed)
{
    AUTO_FCLOSE FILE *stream = file_open_vector(packed);
    CLEANUP(gzip_writer_deinit) struct gzip_writer writer;
    must_have(gzip_writer_init(&writer, stream, gzip_level_for(bytes.size)) == 0 ? &writer : NULL);
    gzip_write(&writer, bytes, true);
}

bool gzip_detect(struct span bytes)
{
    return bytes.size >= 2 && bytes.data[0] == 0x1f && bytes.data[1] == 0x8b;
}

/* The input dictates this size, so running out of memory is an error and not the end. */
static bool make_room(byte_vector *contents, size_t limit)
{
    if (contents->count < contents->capacity)
        return true;
    size_t capacity = MIN(contents->capacity * 2 + CHUNK_SIZE, limit + 1);
    uint8_t *items = realloc(contents->items, capacity);
    if (items) {
        contents->items = items;
        contents->capacity = capacity;
    }
    return items;
}

static int inflate_members(z_stream *inflater, size_t limit, byte_vector *contents,
                           struct error *error)
{
    for (;;) {
        if (!make_room(contents, limit))
            return error_set(error, -ENOMEM, "there is not enough memory to decompress it");
        inflater->next_out = contents->items + contents->count;
        inflater->avail_out = MIN(contents->capacity - contents->count, UINT_MAX);
        int status = inflate(inflater, Z_NO_FLUSH);
        contents->count = inflater->next_out - contents->items;
        if (contents->count > limit)
            return error_set(error, -EFBIG, "it decompresses to more than the limit of %zu MiB",
                             limit >> 20);
        if (status == Z_BUF_ERROR)
            return error_set(error, -EBADMSG, "the gzip data is cut short");
        if (status != Z_OK && status != Z_STREAM_END)
            return error_set(error, -EBADMSG, "the gzip data is damaged (%s)",
                             inflater->msg ? inflater->msg : zError(status));
        if (status == Z_STREAM_END) {
            if (!gzip_detect((struct span){inflater->next_in, inflater->avail_in}))
                return 0;
            inflateReset(inflater);
        }
    }
}

int gzip_read(struct span bytes, size_t limit, byte_vector *contents, struct error *error)
{
    z_stream inflater = {.next_in = bytes.data, .avail_in = MIN(bytes.size, UINT_MAX)};
    if (inflateInit2(&inflater, GZIP_WINDOW) != Z_OK)
        return error_set(error, -ENOMEM, "there is not enough memory to decompress it");
    contents->count = 0;
    int result = inflate_members(&inflater, limit, contents, error);
    inflateEnd(&inflater);
    return result;
}
