/* Moves the times of a profile's samples into its `times`, and back. */
#pragma once

#include "profile/profile.h"

/* Leaves the samples summed over time. Those that were so already keep their IDs. */
void profile_pack_times(struct profile *profile);
void profile_unpack_times(struct profile *profile);

/* Unpacks a part at a time, and leaves the profile as it is. */
struct time_unpacker {
    /* The latest part. It has only samples of its own, and borrows the rest from the profile. */
    struct profile part;
    const struct profile *profile;
    struct sample_times_reader reader;
    int64_t *without_time; /* what is left of each sum */
    bool has_ended;
};

void time_unpacker_init(struct time_unpacker *unpacker, const struct profile *profile);
/* Accepts all zeroes. */
void time_unpacker_deinit(struct time_unpacker *unpacker);

/* Fails after the last part, which also has the samples without a time. */
bool time_unpacker_next(struct time_unpacker *unpacker, size_t most_samples);
