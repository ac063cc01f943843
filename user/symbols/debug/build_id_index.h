/* The ELF files under some directories, by build ID, whatever they are called. */
#pragma once

#include "base/interner.h"

enum {
    BUILD_ID_INDEX_MAX_ENTRIES = 20000, /* files and directories looked at */
    BUILD_ID_INDEX_MAX_DEPTH = 8,
};

struct indexed_file {
    uint32_t build_id;
    uint32_t path;
};

/* All zeroes is an empty one. */
struct build_id_index {
    struct interner strings;
    VECTOR(struct indexed_file) files;
    size_t entries_seen;
};

void build_id_index_add_directory(struct build_id_index *index, const char *directory);
void build_id_index_deinit(struct build_id_index *index);

/* Appends paths that live as long as the index does. */
void build_id_index_find(const struct build_id_index *index, const char *build_id,
                         text_vector *paths);
