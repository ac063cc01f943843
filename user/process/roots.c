#include "process/roots.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "base/vector.h"

void roots_deinit(struct roots *roots)
{
    table_for_each(entry, &roots->by_identity)
        root_release(entry->pointer);
    table_deinit(&roots->by_identity);
}

static uint64_t identify(pid_t task)
{
    char path[64];
    struct stat directory;
    struct stat namespace;
    snprintf(path, sizeof(path), "/proc/%d/root", task);
    if (stat(path, &directory) < 0)
        return 0;
    snprintf(path, sizeof(path), "/proc/%d/ns/mnt", task);
    if (stat(path, &namespace) < 0)
        return 0;
    return hash_combine(hash_combine(hash_combine(1, directory.st_dev), directory.st_ino),
                        namespace.st_ino);
}

struct root *roots_find(struct roots *roots, pid_t task)
{
    if (!roots->own_identity)
        roots->own_identity = identify(getpid());
    uint64_t identity = identify(task);
    if (!identity || identity == roots->own_identity)
        return NULL;
    struct root *root = table_get_pointer(&roots->by_identity, identity);
    if (!root && root_open(task, &root) == 0)
        table_insert(&roots->by_identity, identity)->pointer = root;
    return root;
}

void roots_prune(struct roots *roots)
{
    AUTO_VECTOR u64_vector unused = {0};
    table_for_each(entry, &roots->by_identity)
        if (((struct root *)entry->pointer)->references == 1)
            vector_push(&unused, entry->key);
    vector_for_each(identity, &unused) {
        root_release(table_get_pointer(&roots->by_identity, *identity));
        table_remove(&roots->by_identity, *identity);
    }
}
