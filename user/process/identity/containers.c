#include "process/identity/containers.h"

#include <glob.h>

#include "base/file.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum {
    LARGEST_FILE = 16 << 20
};

/* Where runtimes describe a container: what comes before its ID, and after. */
static const char *const descriptions[][2] = {
    {"/var/lib/docker/containers/", "/config.v2.json"},
    {"/run/containerd/io.containerd.runtime.v2.task/*/", "/config.json"},
    {"/run/k3s/containerd/io.containerd.runtime.v2.task/*/", "/config.json"},
    {"/run/containers/storage/overlay-containers/", "/userdata/config.json"},
};

static bool take_name(const char **text, const char *characters, char name[CONTAINER_NAME_SIZE])
{
    size_t length = strspn(*text, characters);
    snprintf(name, CONTAINER_NAME_SIZE, "%.*s", (int)length, *text);
    *text += length;
    return length;
}

/*
 * A quote within a JSON string has a backslash before it, so a search finds only true keys, and
 * these names have no character that needs an escape.
 */
static void find_value(const char *json, const char *key, char name[CONTAINER_NAME_SIZE])
{
    AUTO_FREE char *quoted = must_format("\"%s\":", key);
    const char *at = *name ? NULL : strstr(json, quoted);
    if (!at)
        return;
    at += strlen(quoted);
    at += strspn(at, " [");
    if (*at++ != '"' || !take_name(&at, NAME_CHARACTERS, name) || *at != '"')
        *name = '\0';
}

/* Volumes have a "Name" too, and so may a label. The container's has a slash, and comes last. */
static void find_docker_name(const char *json, char name[CONTAINER_NAME_SIZE])
{
    static const char key[] = "\"Name\":\"/";
    for (const char *at = *name ? "" : json; (at = strstr(at, key));) {
        at += strlen(key);
        take_name(&at, NAME_CHARACTERS, name);
    }
}

static void read_description(const char *path, struct container_names *names)
{
    AUTO_VECTOR byte_vector contents = {0};
    AUTO_CLOSE int descriptor = file_open_regular(path);
    if (descriptor < 0 || file_read_all(descriptor, LARGEST_FILE, &contents) < 0)
        return;
    const char *json = (const char *)contents.items;
    find_value(json, "io.kubernetes.container.name", names->name);
    find_value(json, "io.kubernetes.pod.name", names->pod);
    find_value(json, "io.kubernetes.pod.namespace", names->namespace);
    find_value(json, "io.kubernetes.cri.container-name", names->name);
    find_value(json, "io.kubernetes.cri.sandbox-name", names->pod);
    find_value(json, "io.kubernetes.cri.sandbox-namespace", names->namespace);
    find_value(json, "nerdctl/name", names->name);
    find_docker_name(json, names->name);
}

/* The first path that fits, or NULL. The caller frees it. */
static char *find_path(const char *root, const char *before, const char *id, const char *after)
{
    AUTO_FREE char *pattern = must_format("%s%s%s%s", root, before, id, after);
    CLEANUP(globfree) glob_t found = {0};
    return glob(pattern, GLOB_NOSORT, NULL, &found) == 0 ? must_strdup(found.gl_pathv[0]) : NULL;
}

/* Whatever the runtime, the kubelet keeps a link named POD_NAMESPACE_CONTAINER-ID.log. */
static void read_log_link(const char *root, const char *id, struct container_names *names)
{
    static const char characters[] = "abcdefghijklmnopqrstuvwxyz0123456789.-";
    AUTO_FREE char *path = find_path(root, "/var/log/containers/*_*_*-", id, ".log");
    if (!path)
        return;
    *strrchr(path, '-') = '\0';
    const char *at = basename(path);
    if (!take_name(&at, characters, names->pod) || *at++ != '_' ||
        !take_name(&at, characters, names->namespace) || *at++ != '_' ||
        !take_name(&at, characters, names->name))
        *names = (struct container_names){0};
}

/* Podman has one list of all its containers. */
static void read_podman_list(const char *root, const char *id, struct container_names *names)
{
    AUTO_FREE char *entry = must_format("{\"id\":\"%s\",\"names\":", id);
    static const char *const lists[] = {"containers.json", "volatile-containers.json"};
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++) {
        AUTO_FREE char *path =
            must_format("%s/var/lib/containers/storage/overlay-containers/%s", root, lists[i]);
        AUTO_VECTOR byte_vector contents = {0};
        const char *found = file_read_path(path, LARGEST_FILE, &contents) < 0
                                ? NULL
                                : strstr((const char *)contents.items, entry);
        if (found)
            find_value(found, "names", names->name);
    }
}

void container_names_read(const char *root, const char *id, struct container_names *names)
{
    *names = (struct container_names){0};
    read_log_link(root, id, names);
    for (size_t i = 0; i < ARRAY_COUNT(descriptions) && !*names->name; i++) {
        AUTO_FREE char *path = find_path(root, descriptions[i][0], id, descriptions[i][1]);
        if (path)
            read_description(path, names);
    }
    if (!*names->name && !*names->pod)
        read_podman_list(root, id, names);
}
