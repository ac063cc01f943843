/*
 * Binaries that are not mapped from a file of their own: one inside an archive, one whose code has
 * been copied to anonymous memory, and one that was unpacked there whole. This is for the opener,
 * so it reads only program headers, which have a fixed size.
 */
#pragma once

#include "process/mappings.h"
#include "sandbox/channel.h"

#define UNPACKED_PATH "/[unpacked]"

/* Anonymous code that belongs to a binary. In a message, the binary's path follows. */
struct moved_code {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    uint64_t image_address; /* of its header if there is no file, and otherwise 0 */
    uint64_t is_program;
};

/* Appends all that a task has. `program` is a descriptor of the one that it runs. */
void moved_code_list(pid_t task, int program, const char *program_path, struct message *reply);

/* These give a descriptor of a copy of the binary, or -ENOEXEC. */
int moved_code_copy_from_memory(pid_t task, uint64_t image_address);
int moved_code_copy_from_archive(int archive, uint64_t code_offset, uint64_t *image_offset);
