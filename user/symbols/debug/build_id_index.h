/* The ELF files under the debug directories, by build ID, whatever they are called. */
#pragma once

#include "base/interner.h"
#include "symbols/debug/file_access.h"

struct indexed_file {
    uint32_t build_id;
    uint32_t path;
};

/* All zeroes is an empty one. */
struct build_id_index {
    struct interner strings;
    VECTOR(struct indexed_file) files;
};

void build_id_index_fill(struct build_id_index *index, struct file_access *access);
void build_id_index_deinit(struct build_id_index *index);

/* Appends paths that live as long as the index does. */
void build_id_index_find(const struct build_id_index *index, const char *build_id,
                         text_vector *paths);
