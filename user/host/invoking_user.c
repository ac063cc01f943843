#include "host/invoking_user.h"

#include <errno.h>
#include <grp.h>
#include <sys/syscall.h>

#include "base/log.h"
#include "host/users.h"

static bool read_id(const char *variable, unsigned *id)
{
    const char *text = getenv(variable);
    if (!text || *text < '0' || *text > '9')
        return false;
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (*end || value >= UINT32_MAX)
        return false;
    *id = value;
    return true;
}

#ifdef BPFPROF_STATIC
/* Without the name service, as in users.c. */
static void find_groups(struct invoking_user *user)
{
    vector_push(&user->groups, user->gid);
    AUTO_FCLOSE FILE *file = fopen("/etc/group", "re");
    for (const struct group *group; file && (group = fgetgrent(file));)
        for (char **member = group->gr_mem; *member; member++)
            if (strcmp(*member, user->name) == 0 && group->gr_gid != user->gid)
                vector_push(&user->groups, group->gr_gid);
}
#else
static void find_groups(struct invoking_user *user)
{
    int count = 32;
    do
        vector_resize(&user->groups, count);
    while (getgrouplist(user->name, user->gid, user->groups.items, &count) < 0 &&
           (size_t)count > user->groups.count);
    vector_resize(&user->groups, count);
}
#endif

void invoking_user_init(struct invoking_user *user)
{
    *user = (struct invoking_user){0};
    if (geteuid() != 0 || !read_id("SUDO_UID", &user->uid) || user->uid == 0)
        return;
    user->through_sudo = true;

    struct user_entry storage;
    const struct passwd *entry = users_find_id(user->uid, &storage);
    if (!read_id("SUDO_GID", &user->gid))
        user->gid = entry ? entry->pw_gid : user->uid;
    if (!entry) {
        vector_push(&user->groups, user->gid);
        return;
    }
    user->name = must_strdup(entry->pw_name);
    user->home = must_strdup(entry->pw_dir);
    find_groups(user);
}

void invoking_user_deinit(struct invoking_user *user)
{
    vector_deinit(&user->groups);
    free(user->name);
    free(user->home);
    *user = (struct invoking_user){0};
}

/* Credentials are changed by raw system calls, because libc's wrappers change every thread's. */
int invoking_user_become(const struct invoking_user *user)
{
    if (user->through_sudo && (syscall(SYS_setgroups, user->groups.count, user->groups.items) < 0 ||
                               syscall(SYS_setresgid, user->gid, user->gid, user->gid) < 0 ||
                               syscall(SYS_setresuid, user->uid, user->uid, user->uid) < 0))
        return -errno;
    return 0;
}

int user_rights_assume(struct user_rights *rights)
{
    *rights = (struct user_rights){0};
    CLEANUP(invoking_user_deinit) struct invoking_user user;
    invoking_user_init(&user);
    if (!user.through_sudo)
        return 0;

    int count = getgroups(0, NULL);
    vector_resize(&rights->own_groups, count > 0 ? count : 0);
    if (getgroups(count, rights->own_groups.items) < 0 ||
        syscall(SYS_setgroups, user.groups.count, user.groups.items) < 0) {
        int result = -errno;
        vector_deinit(&rights->own_groups);
        return result;
    }
    rights->own_gid = getegid();
    rights->assumed = true;
    /* The file-system ID alone would leave /proc/sys and other processes' /proc links open. */
    if (syscall(SYS_setresgid, -1, user.gid, -1) < 0 ||
        syscall(SYS_setresuid, -1, user.uid, -1) < 0) {
        int result = -errno;
        user_rights_release(rights);
        return result;
    }
    return 0;
}

void user_rights_release(struct user_rights *rights)
{
    if (rights->assumed &&
        (syscall(SYS_setresuid, -1, 0, -1) < 0 ||
         syscall(SYS_setresgid, -1, rights->own_gid, -1) < 0 ||
         syscall(SYS_setgroups, rights->own_groups.count, rights->own_groups.items) < 0))
        log_warning("cannot take back root's rights: %s", strerror(errno));
    vector_deinit(&rights->own_groups);
    rights->assumed = false;
}
