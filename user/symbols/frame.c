#include "symbols/frame.h"

#include <inttypes.h>

#include "binary/binary.h"

char *offset_name(const char *path, uint64_t offset)
{
    return must_format("%s+0x%" PRIx64, path_base_name(path), offset);
}
