/* ISA-L is twice as fast as zlib, but distributions have no archive of it for a static link. */
#include "binary/inflater.h"

#include <sys/param.h>

#include "base/memory.h"

#ifdef BPFPROF_STATIC
#define ZLIB_CONST
#include <zlib.h>

struct inflater {
    const uint8_t *end;
    z_stream stream;
};

size_t inflater_memory(void)
{
    return 40 << 10;
}

struct inflater *inflater_create(struct span stored)
{
    struct inflater *inflater = must_calloc(1, sizeof(*inflater));
    inflater->end = stored.data + stored.size;
    inflater->stream.next_in = stored.data;
    if (inflateInit(&inflater->stream) == Z_OK && inflateValidate(&inflater->stream, 0) == Z_OK)
        return inflater;
    inflater_destroy(inflater);
    return NULL;
}

struct inflater *inflater_copy(struct inflater *inflater)
{
    AUTO_FREE struct inflater *copy = must_calloc(1, sizeof(*copy));
    copy->end = inflater->end;
    return inflateCopy(&copy->stream, &inflater->stream) == Z_OK ? TAKE(copy, NULL) : NULL;
}

void inflater_destroy(struct inflater *inflater)
{
    if (inflater)
        inflateEnd(&inflater->stream);
    free(inflater);
}

static bool run(struct inflater *inflater)
{
    int result = inflate(&inflater->stream, Z_NO_FLUSH);
    return result == Z_OK || result == Z_STREAM_END;
}
#else
#include <isa-l/igzip_lib.h>

struct inflater {
    const uint8_t *end;
    struct inflate_state stream;
};

size_t inflater_memory(void)
{
    return sizeof(struct inflater);
}

struct inflater *inflater_create(struct span stored)
{
    AUTO_FREE struct inflater *inflater = must_calloc(1, sizeof(*inflater));
    inflater->end = stored.data + stored.size;
    isal_inflate_init(&inflater->stream);
    inflater->stream.next_in = (uint8_t *)stored.data;
    inflater->stream.avail_in = MIN(stored.size, UINT32_MAX);
    struct isal_zlib_header header = {0};
    int result = isal_read_zlib_header(&inflater->stream, &header);
    return result == ISAL_DECOMP_OK && !header.dict_flag ? TAKE(inflater, NULL) : NULL;
}

struct inflater *inflater_copy(struct inflater *inflater)
{
    struct inflater *copy = malloc(sizeof(*copy));
    if (copy)
        *copy = *inflater;
    return copy;
}

void inflater_destroy(struct inflater *inflater)
{
    free(inflater);
}

static bool run(struct inflater *inflater)
{
    return isal_inflate(&inflater->stream) == ISAL_DECOMP_OK;
}
#endif

bool inflater_fill(struct inflater *inflater, uint8_t *output, size_t size, size_t most_input)
{
    inflater->stream.avail_in = MIN((size_t)(inflater->end - inflater->stream.next_in), most_input);
    inflater->stream.next_out = output;
    inflater->stream.avail_out = size;
    return run(inflater) && !inflater->stream.avail_out;
}
