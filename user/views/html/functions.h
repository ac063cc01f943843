/* The page's table of functions, which a profile and its base share, and their frames. */
#pragma once

#include "views/frames.h"

struct page_functions {
    const struct profile *base; /* or NULL */
    struct frames frames;
    /* With a base, the frames are of this, which has the locations of both. */
    struct profile both;
    u32_vector locations[2]; /* the profile's and the base's, as IDs in `both` */
};

void page_functions_init(struct page_functions *functions, const struct profile *profile,
                         const struct profile *base);
void page_functions_deinit(struct page_functions *functions);

/* These write the items of JSON arrays, as load.js and pprof.js of page/data describe them. */
void page_functions_write(const struct page_functions *functions, FILE *json);
/* `side` is the profile or its base. */
void page_functions_write_locations(const struct page_functions *functions,
                                    const struct profile *side, FILE *json);
