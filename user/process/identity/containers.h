/* What the files that a container's runtime keeps on the host say of it. */
#pragma once

enum {
    CONTAINER_NAME_SIZE = 256
};

/* Each is "" if it is not known. */
struct container_names {
    char name[CONTAINER_NAME_SIZE];
    char pod[CONTAINER_NAME_SIZE];
    char namespace[CONTAINER_NAME_SIZE];
};

/* `root` goes before every path: "" for this host's. */
void container_names_read(const char *root, const char *id, struct container_names *names);
