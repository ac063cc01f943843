/*
 * Whether two files are copies of each other. Only workers call these.
 *
 * A build ID proves nothing, since some builds share one, and anybody can forge one. Nor does an
 * inode number, which repeats across file systems. So a fingerprint only finds the files that are
 * worth comparing, and the comparison is of every byte.
 */
#pragma once

#include "files/file_search.h"

/* A hash of the size, the beginning and the end. */
uint64_t file_fingerprint(int descriptor, off_t size);

bool files_are_same(const struct handed_file *first, const struct handed_file *second);

/*
 * A bit for each place near a binary that has what may be its debug data. A copy can do with
 * another's names only if it has none that the other lacks.
 */
uint32_t debug_data_near(const struct open_root *root, const char *path, const char *build_id,
                         const char *debug_link);
