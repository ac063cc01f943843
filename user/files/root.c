#include "files/root.h"

#include "base/vector.h"

struct root *root_retain(struct root *root)
{
    if (root)
        root->references++;
    return root;
}

void root_release(struct root *root)
{
    if (!root || --root->references > 0)
        return;
    close_descriptor(&root->directory);
    close_descriptor(&root->mount_namespace);
    free(root);
}

void roots_deinit(struct roots *roots)
{
    table_for_each(entry, &roots->by_identity)
        root_release(entry->pointer);
    table_deinit(&roots->by_identity);
}

struct root *roots_add(struct roots *roots, uint64_t identity, int directory, int mount_namespace)
{
    struct root *root = table_get_pointer(&roots->by_identity, identity);
    if (root || directory < 0) {
        close_descriptor(&directory);
        close_descriptor(&mount_namespace);
        return root;
    }
    root = must_calloc(1, sizeof(*root));
    *root = (struct root){1, identity, directory, .mount_namespace = mount_namespace};
    table_insert(&roots->by_identity, identity)->pointer = root;
    return root;
}

bool root_has_device(const struct root *root, dev_t device)
{
    for (size_t i = 0; i < ROOT_KNOWN_DEVICES; i++)
        if (root->devices[i] == device)
            return true;
    return false;
}

void root_note_device(struct root *root, dev_t device)
{
    if (root_has_device(root, device))
        return;
    memmove(root->devices + 1, root->devices, sizeof(root->devices) - sizeof(device));
    root->devices[0] = device;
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
