/*
 * The person who ran sudo. Files are written and commands are launched with that user's rights,
 * so that being allowed to profile does not mean being allowed everything else.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/vector.h"

typedef VECTOR(gid_t) group_vector;

struct invoking_user {
    bool through_sudo; /* if not, there is nobody to become, and the rest is empty */
    uid_t uid;
    gid_t gid;
    group_vector groups;
    char *name; /* NULL, like `home`, for a user with no password entry */
    char *home;
};

void invoking_user_init(struct invoking_user *user);
void invoking_user_deinit(struct invoking_user *user);

/* For good. It makes only system calls, so it is safe between fork and exec. */
int invoking_user_become(const struct invoking_user *user);

/* What a thread goes back to when it stops acting as the user. All zeroes is "not acting". */
struct user_rights {
    bool assumed;
    gid_t own_gid;
    group_vector own_groups;
};

/* Gives the calling thread, and no other, the user's rights until they are released. May nest. */
int user_rights_assume(struct user_rights *rights);
void user_rights_release(struct user_rights *rights);
