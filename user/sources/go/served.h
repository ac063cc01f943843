/* The profiles that Go's own server has under /debug/pprof, and the sources that give them. */
#pragma once

struct source;

struct served_profile {
    const char *name;
    const struct source *snapshot;  /* or NULL if it needs a duration */
    const struct source *over_time; /* or NULL if it takes none */
};

enum {
    GO_SERVED_PROFILE_COUNT = 5
};

/* None of their sources places a probe. */
extern const struct served_profile go_served_profiles[GO_SERVED_PROFILE_COUNT];
