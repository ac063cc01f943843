/* Where threads wait, on what, and for whom. */
#pragma once

#include "views/frames.h"

/*
 * Every wait ends in the scheduler, so own time says nothing about them; what tells them apart is
 * the place where the program called the library that then blocked.
 */
struct wait_site {
    uint32_t callee;
    uint32_t caller; /* the same as `callee` if the stack shows none */
    uint32_t file;
    uint32_t line;
};

/*
 * The waits of one kind at one site that one service, or one kind of interrupt, ended. Where those
 * have several heavy callers, each has a total of its own.
 */
struct wait_site_total {
    struct wait_site site;
    uint32_t reason; /* a string of the profile */
    struct weight weight;
    uint32_t last_sample;
};

struct wait_sites {
    const struct view *view;
    const struct frames *frames;
    VECTOR(struct wait_site_total) rows; /* heaviest first */
    u32_vector earlier_sample;           /* of the same row, by sample; or UINT32_MAX */
};

/* There are no rows unless the frames are functions. */
void wait_sites_init(struct wait_sites *sites, const struct view *view,
                     const struct frames *frames);
void wait_sites_deinit(struct wait_sites *sites);

enum {
    MOST_SITE_CALLERS = 8
};

/* The heaviest of a label's values in a row. */
struct leading_value {
    uint32_t text; /* a string of the profile, or 0 */
    size_t others; /* values */
};

/* Who called a site's caller and so on. */
struct site_callers {
    uint32_t functions[MOST_SITE_CALLERS];
    size_t count;
};

struct wait_story {
    struct site_callers callers; /* for as long as most of the row has the same */
    struct leading_value object;
    struct leading_value waker;
    bool has_waker_site; /* with --wakers */
    struct wait_site waker_site;
    struct site_callers waker_callers;
};

struct wait_story wait_sites_story(const struct wait_sites *sites,
                                   const struct wait_site_total *row);
