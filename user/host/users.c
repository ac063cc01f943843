#include "host/users.h"

#include <string.h>

#include "base/memory.h"

/* By name if there is one. */
static const struct passwd *find(const char *name, uid_t uid, struct user_entry *storage)
{
    struct passwd *entry = NULL;
    char *strings = storage->strings;
    size_t size = sizeof(storage->strings);
#ifdef BPFPROF_STATIC
    /* The name service would load the host's modules into a libc that they were not built for. */
    AUTO_FCLOSE FILE *file = fopen("/etc/passwd", "re");
    while (file && fgetpwent_r(file, &storage->fields, strings, size, &entry) == 0)
        if (name ? strcmp(entry->pw_name, name) == 0 : entry->pw_uid == uid)
            break;
#else
    if (name)
        getpwnam_r(name, &storage->fields, strings, size, &entry);
    else
        getpwuid_r(uid, &storage->fields, strings, size, &entry);
#endif
    return entry;
}

const struct passwd *users_find_id(uid_t uid, struct user_entry *storage)
{
    return find(NULL, uid, storage);
}

const struct passwd *users_find_name(const char *name, struct user_entry *storage)
{
    return find(name, 0, storage);
}
