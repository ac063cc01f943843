/* Which tables a report has, as text or as JSON. All zeroes is the usual ones. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct table_choice {
    unsigned rows; /* 0 for each table's default */
    bool sorts_by_total;
    const char *callers; /* a pattern: the callers and callees of these functions */
    bool has_tree;
    const char *const *group_keys; /* labels to total by */
    size_t group_key_count;
};
