#include "process/identity/owners.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/table.h"
#include "host/users.h"
#include "process/cgroups.h"
#include "process/identity/containers.h"

/* A runtime may write its files only once the container runs. */
#define RETRY_INTERVAL SECOND
#define RETRY_PERIOD (60 * SECOND)

enum {
    MOST_REMEMBERED = 4096
};

struct container {
    struct container_names names;
    int64_t first_asked;
    int64_t last_asked;
};

struct owners {
    int notices[2];
    struct table users; /* names by ID */
    struct interner container_ids;
    VECTOR(struct container) containers;
};

struct owners *owners_create(void)
{
    struct owners *owners = must_calloc(1, sizeof(*owners));
    if (pipe2(owners->notices, O_CLOEXEC | O_NONBLOCK) == 0)
        return owners;
    free(owners);
    return NULL;
}

static void forget_users(struct owners *owners)
{
    table_for_each(entry, &owners->users)
        free(entry->pointer);
    table_deinit(&owners->users);
}

static void forget_containers(struct owners *owners)
{
    interner_deinit(&owners->container_ids);
    vector_deinit(&owners->containers);
}

void owners_destroy(struct owners *owners)
{
    if (!owners)
        return;
    close(owners->notices[0]);
    close(owners->notices[1]);
    forget_users(owners);
    forget_containers(owners);
    free(owners);
}

static const char *find_user(struct owners *owners, uid_t uid)
{
    if (owners->users.count >= MOST_REMEMBERED)
        forget_users(owners);
    struct table_entry *entry = table_insert(&owners->users, uid);
    if (!entry->pointer) {
        struct user_entry storage;
        const struct passwd *user = users_find_id(uid, &storage);
        entry->pointer = user ? must_strdup(user->pw_name) : must_format("%u", uid);
    }
    return entry->pointer;
}

static const struct container_names *find_container(struct owners *owners, const char *id)
{
    if (owners->containers.count >= MOST_REMEMBERED)
        forget_containers(owners);
    int64_t now = clock_read(CLOCK_MONOTONIC);
    uint32_t index = interner_add_text(&owners->container_ids, id);
    bool is_new = index == owners->containers.count;
    if (is_new)
        vector_push(&owners->containers, {.first_asked = now});
    struct container *container = &owners->containers.items[index];
    if (is_new || (!*container->names.name && now - container->last_asked > RETRY_INTERVAL &&
                   container->last_asked - container->first_asked < RETRY_PERIOD)) {
        container_names_read("", id, &container->names);
        /* From within a container that shares the host's PIDs, that is the way to its files. */
        if (!*container->names.name && !*container->names.pod)
            container_names_read("/proc/1/root", id, &container->names);
        container->last_asked = now;
    }
    return &container->names;
}

void owners_notice_container(const struct owners *owners, const char *id)
{
    /* One that finds the pipe full is still looked up with its labels. */
    if (write(owners->notices[1], id, CONTAINER_ID_LENGTH) < 0)
        log_debug("no room to tell of container %s", id);
}

int owners_descriptor(const struct owners *owners)
{
    return owners->notices[0];
}

void owners_look_up_noticed(struct owners *owners)
{
    char id[CONTAINER_ID_LENGTH + 1] = "";
    while (read(owners->notices[0], id, CONTAINER_ID_LENGTH) == CONTAINER_ID_LENGTH)
        find_container(owners, id);
}

static struct profile_label *find_label(const struct profile *profile, const label_vector *labels,
                                        const char *key)
{
    vector_for_each(label, labels)
        if (strcmp(profile_string(profile, label->key), key) == 0)
            return label;
    return NULL;
}

/* The program's own label of that name stands. */
static void add_label(struct profile *profile, label_vector *labels, const char *key,
                      const char *text)
{
    if (*text && !find_label(profile, labels, key))
        vector_push(labels, {.key = profile_add_string(profile, key),
                             .text = profile_add_string(profile, text)});
}

void owners_complete_labels(struct owners *owners, struct profile *profile, label_vector *labels)
{
    struct profile_label *user = find_label(profile, labels, LABEL_USER);
    if (user && !user->text)
        user->text = profile_add_string(profile, find_user(owners, TAKE(user->number, 0)));
    const struct profile_label *container = find_label(profile, labels, LABEL_CONTAINER);
    if (!container)
        return;
    const struct container_names *names =
        find_container(owners, profile_string(profile, container->text));
    add_label(profile, labels, LABEL_CONTAINER_NAME, names->name);
    add_label(profile, labels, LABEL_POD, names->pod);
    add_label(profile, labels, LABEL_NAMESPACE, names->namespace);
}
