/* What an ELF file says, or holds, of debug data that is kept apart from it. */
#pragma once

#include "binary/binary.h"

#define DEBUG_LINK_MAX_FILE_SIZE (8ULL << 30) /* that is checksummed */
#define MINI_DEBUG_MAX_SIZE (128U << 20)      /* once inflated */

struct debug_link {
    const char *name;
    uint32_t checksum;
};

/* The file into which dwz moved what several debug files share. */
struct supplement_link {
    const char *path;
    char id[2 * BINARY_MAX_BUILD_ID + 1]; /* hex */
};

bool binary_has_dwarf(const struct binary *binary);
bool binary_has_symbol_table(const struct binary *binary);
/* Whether its code was left out, as `objcopy --only-keep-debug` does. */
bool binary_is_only_debug_data(const struct binary *binary);

bool debug_link_read(const struct binary *binary, struct debug_link *link);
bool debug_link_matches(const struct debug_link *link, const struct binary *candidate);
bool has_same_layout(const struct binary *binary, const struct binary *candidate);
/* By build ID, or without one by the debug link. */
bool debug_file_belongs_to(const struct binary *candidate, const struct binary *binary);

bool supplement_link_read(const struct binary *binary, struct supplement_link *link);
bool supplement_link_matches(const struct supplement_link *link, const struct binary *candidate);

/* MiniDebugInfo: an xz-compressed ELF file with the symbols that stripping removed. */
int mini_debug_open(const struct binary *binary, struct binary **symbols);
