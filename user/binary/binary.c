#include "binary/binary.h"

#include <errno.h>
#include <gelf.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"

static struct span find_build_id(struct span notes, uint64_t alignment)
{
    uint64_t padding = alignment == 8 ? 7 : 3;
    struct cursor cursor = cursor_at(notes, 0);
    /* Real files have a handful of notes. A sparse one could have billions. */
    for (int i = 0; i < 1024 && cursor_remaining(&cursor); i++) {
        uint32_t name_size = cursor_u32(&cursor);
        uint32_t size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        struct span name = cursor_bytes(&cursor, name_size);
        cursor_bytes(&cursor, -cursor.position & padding);
        struct span contents = cursor_bytes(&cursor, size);
        if (type == NT_GNU_BUILD_ID && name.size == 4 && memcmp(name.data, "GNU", 4) == 0 &&
            contents.size && contents.size <= BINARY_MAX_BUILD_ID)
            return contents;
        cursor_bytes(&cursor, -cursor.position & padding);
    }
    return (struct span){0};
}

static void read_build_id(struct binary *binary)
{
    struct span id = {0};
    /* Sections come first: in a debug file the segments' offsets mean nothing. */
    vector_for_each(section, &binary->sections)
        if (!id.data && section->type == SHT_NOTE)
            id = find_build_id(section->bytes, 4);
    vector_for_each(segment, &binary->segments)
        if (!id.data && segment->type == PT_NOTE)
            id = find_build_id(span_slice(binary->image.bytes, segment->offset, segment->file_size),
                               segment->alignment);
    binary->build_id_bytes = id;
    for (size_t i = 0; id.data && i < id.size; i++)
        snprintf(binary->build_id + 2 * i, 3, "%02x", id.data[i]);
}

static void read_segments(struct binary *binary, Elf *elf)
{
    size_t count;
    if (elf_getphdrnum(elf, &count) < 0)
        return;
    GElf_Phdr header;
    for (size_t i = 0; i < MIN(count, BINARY_MAX_SEGMENTS) && gelf_getphdr(elf, i, &header); i++)
        vector_push(&binary->segments,
                    {header.p_type, header.p_flags, header.p_offset, header.p_vaddr,
                     header.p_filesz, header.p_memsz, header.p_align});
}

static struct span section_bytes(const struct binary *binary, const GElf_Shdr *header)
{
    if (header->sh_type == SHT_NOBITS)
        return (struct span){0};
    return span_slice(binary->image.bytes, header->sh_offset, header->sh_size);
}

static void read_sections(struct binary *binary, Elf *elf)
{
    size_t count;
    size_t names_index;
    GElf_Shdr header;
    if (elf_getshdrnum(elf, &count) < 0 || elf_getshdrstrndx(elf, &names_index) < 0 ||
        !gelf_getshdr(elf_getscn(elf, names_index), &header))
        return;
    struct span names = section_bytes(binary, &header);
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        if (binary->type == ET_REL && header.sh_flags & SHF_ALLOC)
            header.sh_addr = object_section_address(i);
        struct span name = span_from(names, header.sh_name);
        struct cursor cursor = cursor_at(span_slice(name, 0, MIN(name.size, 1024)), 0);
        vector_push(&binary->sections, {
                                           .name = cursor_string(&cursor),
                                           .type = header.sh_type,
                                           .link = header.sh_link,
                                           .info = header.sh_info,
                                           .flags = header.sh_flags,
                                           .address = header.sh_addr,
                                           .size = header.sh_size,
                                           .entry_size = header.sh_entsize,
                                           .bytes = section_bytes(binary, &header),
                                       });
    }
}

/* libelf allocates for every section up front, and the count in section 0 can be anything. */
static bool has_too_many_sections(struct span bytes, bool is_64_bit)
{
    size_t word = is_64_bit ? 8 : 4;
    struct cursor cursor =
        cursor_at(bytes, is_64_bit ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));
    uint64_t table = cursor_unsigned(&cursor, word);
    cursor = cursor_at(span_from(bytes, table),
                       is_64_bit ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size));
    return table && cursor_unsigned(&cursor, word) > BINARY_MAX_SECTIONS;
}

static int read_headers(struct binary *binary)
{
    struct span bytes = binary->image.bytes;
    if (bytes.size < sizeof(Elf64_Ehdr) || memcmp(bytes.data, ELFMAG, SELFMAG) != 0 ||
        bytes.data[EI_DATA] != ELFDATA2LSB)
        return -ENOEXEC;
    binary->is_64_bit = bytes.data[EI_CLASS] == ELFCLASS64;
    if (has_too_many_sections(bytes, binary->is_64_bit))
        return -ENOEXEC;

    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)bytes.data, bytes.size);
    GElf_Ehdr header;
    bool is_valid = elf && gelf_getehdr(elf, &header);
    if (is_valid) {
        binary->machine = header.e_machine;
        binary->type = header.e_type;
        binary->entry = header.e_entry;
        read_segments(binary, elf);
        read_sections(binary, elf);
        read_build_id(binary);
    }
    elf_end(elf);
    return is_valid ? 0 : -ENOEXEC;
}

static struct binary *allocate(const char *path)
{
    struct binary *binary = must_calloc(1, sizeof(*binary));
    binary->references = 1;
    binary->path = must_strdup(path);
    binary->descriptor = -1;
    return binary;
}

static int finish(struct binary *created, int load_result, struct binary **binary)
{
    int result = load_result < 0 ? load_result : read_headers(created);
    if (result < 0)
        binary_release(created);
    else
        *binary = created;
    return result;
}

int binary_read(int descriptor, const struct stat *status, const char *path, struct binary **binary)
{
    struct binary *created = allocate(path);
    created->status = *status;
    return finish(created, image_load(descriptor, status->st_size, &created->image), binary);
}

int binary_create(int descriptor, const char *path, struct binary **binary)
{
    struct stat status;
    int result = file_status(descriptor, &status) ?: binary_read(descriptor, &status, path, binary);
    if (result < 0)
        close(descriptor);
    else
        (*binary)->descriptor = descriptor;
    return result;
}

int binary_open(const char *path, struct binary **binary)
{
    int descriptor = file_open_regular(path);
    return descriptor < 0 ? descriptor : binary_create(descriptor, path, binary);
}

int binary_from_memory(struct span bytes, const char *path, struct binary **binary)
{
    struct binary *created = allocate(path);
    return finish(created, image_copy(bytes, &created->image), binary);
}

struct binary *binary_retain(struct binary *binary)
{
    if (binary)
        binary->references++;
    return binary;
}

void binary_release(struct binary *binary)
{
    if (!binary || --binary->references > 0)
        return;
    vector_deinit(&binary->segments);
    vector_deinit(&binary->sections);
    image_deinit(&binary->image);
    close_descriptor(&binary->descriptor);
    free(binary->path);
    free(binary);
}

bool binary_is_intact(const struct binary *binary)
{
    return binary->descriptor < 0 || !binary->image.mapped_size ||
           !file_has_changed(binary->descriptor, &binary->status);
}

const struct binary_section *binary_find_section(const struct binary *binary, const char *name)
{
    vector_for_each(section, &binary->sections)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

const struct binary_segment *binary_find_segment(const struct binary *binary, uint32_t type)
{
    vector_for_each(segment, &binary->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

struct span binary_bytes_at(const struct binary *binary, uint64_t address)
{
    vector_for_each(segment, &binary->segments) {
        if (segment->type != PT_LOAD || address - segment->address >= segment->file_size)
            continue;
        struct span rest = span_from(binary->image.bytes, segment->offset);
        return span_from(span_slice(rest, 0, MIN(rest.size, segment->file_size)),
                         address - segment->address);
    }
    return (struct span){0};
}

int binary_load_bias(const binary_segments *segments, uint64_t start, uint64_t end,
                     uint64_t file_offset, uint64_t *bias)
{
    /* lld and mold let segments share a file page, so the offset alone does not pick one. */
    const struct binary_segment *best = NULL;
    vector_for_each(segment, segments) {
        bool overlaps = segment->offset < file_offset + (end - start) &&
                        file_offset < segment->offset + segment->file_size;
        if (segment->type == PT_LOAD && overlaps &&
            (!best || (segment->flags & ~best->flags & PF_X)))
            best = segment;
    }
    if (!best)
        return -ENOENT;
    *bias = start - file_offset + best->offset - best->address;
    return 0;
}
