/* The host's accounts. A look-up may wait on a name service. */
#pragma once

#include <pwd.h>

struct user_entry {
    struct passwd fields;
    char strings[16384];
};

/* These give NULL if there is no such user. The result lies in `storage`. */
const struct passwd *users_find_id(uid_t uid, struct user_entry *storage);
const struct passwd *users_find_name(const char *name, struct user_entry *storage);
