/*
 * One ELF file: its segments and sections. Only workers parse a target's (sandbox/worker_kind.h).
 *
 * A binary does not change once it is open, and is reference-counted. Every span points into its
 * image and lives as long as it does. An "address" here is the one in the ELF headers, before the
 * loader moved the file.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/vector.h"
#include "binary/image.h"

enum {
    BINARY_MAX_BUILD_ID = 64,
    BINARY_MAX_SEGMENTS = 256,
    BINARY_MAX_SECTIONS = 1 << 18,
};

/* Lower-case hex, or empty. */
typedef char build_id_text[2 * BINARY_MAX_BUILD_ID + 1];

struct binary_segment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t file_size;
    uint64_t memory_size;
    uint64_t alignment;
};

typedef VECTOR(struct binary_segment) binary_segments;

struct binary_section {
    const char *name;
    uint32_t type;
    uint32_t link;
    uint32_t info;
    uint64_t flags;
    uint64_t address;
    uint64_t size;
    uint64_t entry_size;
    struct span bytes; /* as stored, so perhaps compressed; none for NOBITS or when out of bounds */
};

struct binary {
    int references;
    char *path;             /* as the target knows it; it may no longer lead to this file */
    bool is_in_target_root; /* and not in the profiler's own */
    int descriptor;         /* or -1 */
    struct stat status;
    struct image image;

    bool is_64_bit;
    uint16_t machine;
    uint16_t type;
    uint64_t entry;
    binary_segments segments;
    VECTOR(struct binary_section) sections; /* by section index */
    build_id_text build_id;
    struct span build_id_bytes;
};

/* Takes the descriptor, also on failure. -ENOEXEC means that it is not a usable ELF file. */
int binary_create(int descriptor, const char *path, struct binary **binary);
int binary_open(const char *path, struct binary **binary);
/* Borrows the descriptor. `status` is the file's when it was first opened. */
int binary_read(int descriptor, const struct stat *status, const char *path,
                struct binary **binary);
/* Copies the bytes. */
int binary_from_memory(struct span bytes, const char *path, struct binary **binary);

struct binary *binary_retain(struct binary *binary);
void binary_release(struct binary *binary);

static inline void binary_release_pointer(struct binary **binary)
{
    binary_release(*binary);
}
#define AUTO_BINARY CLEANUP(binary_release_pointer)

/* False once the image may hold other bytes than at first: then nothing read from it counts. */
bool binary_is_intact(const struct binary *binary);

const struct binary_section *binary_find_section(const struct binary *binary, const char *name);
const struct binary_segment *binary_find_segment(const struct binary *binary, uint32_t type);

/* The address that a loaded section of an object file is given. */
static inline uint64_t object_section_address(uint32_t index)
{
    return (uint64_t)index << 28;
}

static inline const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* From an address to the end of what its segment has in the file. */
struct span binary_bytes_at(const struct binary *binary, uint64_t address);

/* For an executable mapping of this file: runtime address minus ELF address. */
int binary_load_bias(const binary_segments *segments, uint64_t start, uint64_t end,
                     uint64_t file_offset, uint64_t *bias);
