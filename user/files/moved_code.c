#include "files/moved_code.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/text.h"
#include "files/file_search.h"
#include "process/procfs.h"

#define LARGEST_OFFSET (1ULL << 40)

enum {
    PAGE = 4096,
    MOST_SEGMENTS = 32,
    LARGEST_IMAGE = 256 << 20,
    /* How far before its code a binary's header is looked for. A JIT's memfd has no name. */
    FURTHEST_IN_ARCHIVE = 64 << 20,
    FURTHEST_IN_NAMELESS_FILE = 64 << 10,
    MAPPINGS_OF_A_BINARY = 8,
    MOST_HEADERS_TRIED = 1024,
};

struct headers {
    Elf64_Ehdr file;
    size_t count;
    Elf64_Phdr segments[MOST_SEGMENTS];
    uint64_t base; /* the ELF address of the header */
    uint64_t last; /* and of the last segment that is loaded */
    uint64_t size;
};

struct region {
    struct mapping_report report;
    bool is_anonymous_code;
};

static bool read_at(int descriptor, void *bytes, size_t size, uint64_t position)
{
    return pread(descriptor, bytes, size, (off_t)position) == (ssize_t)size;
}

static bool read_headers(int descriptor, uint64_t position, struct headers *headers)
{
    Elf64_Ehdr *file = &headers->file;
    if (!read_at(descriptor, file, sizeof(*file), position) ||
        memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_ident[EI_CLASS] != ELFCLASS64 ||
        file->e_phnum > MOST_SEGMENTS ||
        !read_at(descriptor, headers->segments, file->e_phnum * sizeof(Elf64_Phdr),
                 position + file->e_phoff))
        return false;
    headers->count = file->e_phnum;
    headers->size = 0;
    for (const Elf64_Phdr *at = headers->segments; at < headers->segments + headers->count; at++) {
        if (at->p_offset > LARGEST_OFFSET || at->p_filesz > LARGEST_OFFSET)
            return false;
        if (at->p_type != PT_LOAD || !at->p_filesz)
            continue;
        if (!headers->size)
            headers->base = at->p_vaddr - at->p_offset;
        headers->last = at->p_vaddr;
        headers->size = MAX(headers->size, at->p_offset + at->p_filesz);
    }
    return headers->size;
}

static bool is_code(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

/* A file that is mapped only to be read has no segments further on. */
static bool is_loaded(const struct headers *headers, const struct region *first, size_t count)
{
    uint64_t last = first->report.start - headers->base + headers->last;
    for (const struct region *region = first; region < first + count; region++)
        if (region->report.start <= last && last < region->report.end)
            return region->is_anonymous_code || region->report.inode == first->report.inode;
    return false;
}

/* A binary in a task's memory. */
struct loaded {
    pid_t task;
    struct headers headers;
    uint64_t bias;
    int file; /* -1 if it has none */
    const char *path;
    struct moved_code identity;
};

/* Other code may have been put where the file's was. */
static bool holds_code_of(const struct loaded *binary, const Elf64_Phdr *segment,
                          const struct moved_code *code)
{
    uint64_t start = binary->bias + segment->p_vaddr;
    struct mapping_report part = {.start = MAX(code->start, start),
                                  .end = MIN(code->end, start + segment->p_filesz)};
    part.offset = segment->p_offset + part.start - start;
    return code->image_address || file_matches_memory(binary->task, &part, binary->file);
}

static void list_for_binary(const struct loaded *binary, const struct region *first, size_t count,
                            struct message *reply)
{
    const struct headers *headers = &binary->headers;
    for (const Elf64_Phdr *at = headers->segments; at < headers->segments + headers->count; at++) {
        uint64_t start = binary->bias + at->p_vaddr;
        for (const struct region *region = first; is_code(at) && region < first + count; region++) {
            struct moved_code code = binary->identity;
            code.start = MAX(region->report.start, start - start % PAGE);
            code.end = MIN(region->report.end, roundup(start + at->p_filesz, PAGE));
            code.offset = at->p_offset + code.start - start;
            if (!region->is_anonymous_code || code.start >= code.end ||
                !holds_code_of(binary, at, &code))
                continue;
            message_put(reply, &code);
            message_put_text(reply, binary->path);
        }
    }
}

static uint64_t read_entry_point(pid_t task)
{
    AUTO_VECTOR byte_vector contents = {0};
    procfs_read(task, "auxv", &contents);
    for (struct cursor cursor = cursor_at((struct span){contents.items, contents.count}, 0);
         cursor_remaining(&cursor);) {
        uint64_t type = cursor_u64(&cursor);
        uint64_t value = cursor_u64(&cursor);
        if (type == AT_ENTRY)
            return value;
    }
    return 0;
}

/* Its header may have been moved along with its code, so that is read from the file. */
static void list_for_program(struct loaded program, const struct region *first, size_t count,
                             struct message *reply)
{
    struct stat status;
    if (fstat(program.file, &status) < 0 || !read_headers(program.file, 0, &program.headers))
        return;
    program.bias = read_entry_point(program.task) - program.headers.file.e_entry;
    program.identity =
        (struct moved_code){.device = status.st_dev, .inode = status.st_ino, .is_program = true};
    list_for_binary(&program, first, count, reply);
}

static void list_for_library(struct loaded *library, const struct region *first, size_t count,
                             struct message *reply)
{
    const struct mapping_report *head = &first->report;
    bool has_file = !mapping_is_anonymous(head->path);
    struct mapped_file_query query = {library->task,        .start = head->start,
                                      .end = head->end,     .device = head->device,
                                      .inode = head->inode, .seen_at = clock_read(CLOCK_MONOTONIC)};
    CLEANUP(open_root_close) struct open_root root = OWN_ROOT;
    AUTO_CLOSE int file = has_file ? file_search_open(&query, head->path, NULL, 0, &root) : -1;
    library->file = file;
    library->bias = head->start - library->headers.base;
    library->path = has_file ? head->path : UNPACKED_PATH;
    library->identity = (struct moved_code){
        .device = head->device, .inode = head->inode, .image_address = has_file ? 0 : head->start};
    list_for_binary(library, first, count, reply);
}

/* Reading a device's memory can have effects. */
static bool may_hold_header(const struct mapping_report *report, const char *program)
{
    return !report->path[0] ||
           (report->path[0] == '/' && !report->offset && !starts_with(report->path, "/dev/") &&
            strcmp(report->path, program) != 0);
}

static int open_memory(pid_t task)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/mem", task);
    return open(path, O_RDONLY | O_CLOEXEC);
}

void moved_code_list(pid_t task, int program, const char *program_path, struct message *reply)
{
    AUTO_VECTOR byte_vector contents = {0};
    AUTO_VECTOR VECTOR(struct region) regions = {0};
    if (procfs_read(task, "maps", &contents) < 0)
        return;
    struct region next;
    for (char *text = (char *)contents.items;
         procfs_next_any_mapping(&text, &next.report, &next.is_anonymous_code);) {
        next.is_anonymous_code &=
            mapping_is_anonymous(next.report.path) && strcmp(next.report.path, "[vsyscall]") != 0;
        vector_push(&regions, next);
    }
    list_for_program((struct loaded){task, .file = program, .path = program_path}, regions.items,
                     regions.count, reply);
    AUTO_CLOSE int memory = open_memory(task);
    for (size_t i = 0, tried = 0; i < regions.count && tried < MOST_HEADERS_TRIED; i++) {
        const struct region *first = &regions.items[i];
        size_t count = MIN(regions.count - i, MAPPINGS_OF_A_BINARY);
        bool precedes_code = false;
        for (size_t j = 0; j < count; j++)
            precedes_code |= first[j].is_anonymous_code;
        if (!precedes_code || !may_hold_header(&first->report, program_path))
            continue;
        tried++;
        struct loaded library = {.task = task};
        if (read_headers(memory, first->report.start, &library.headers) &&
            is_loaded(&library.headers, first, count))
            list_for_library(&library, first, count, reply);
    }
}

static bool copy_range(int source, uint64_t from, uint64_t size, int copy, uint64_t to)
{
    static uint8_t bytes[64 * 1024];
    for (uint64_t done = 0; done < size; done += sizeof(bytes)) {
        size_t count = MIN(size - done, sizeof(bytes));
        if (!read_at(source, bytes, count, from + done) ||
            pwrite(copy, bytes, count, (off_t)(to + done)) != (ssize_t)count)
            return false;
    }
    return true;
}

int moved_code_copy_from_memory(pid_t task, uint64_t image_address)
{
    AUTO_CLOSE int memory = open_memory(task);
    AUTO_CLOSE int copy = memfd_create("bpfprof-copy", MFD_CLOEXEC);
    struct headers headers;
    if (copy < 0 || !read_headers(memory, image_address, &headers) || headers.size > LARGEST_IMAGE)
        return -ENOEXEC;
    /* Writable data is left out: it is of no use, and may be secret. */
    uint64_t copied = 0;
    for (const Elf64_Phdr *at = headers.segments; at < headers.segments + headers.count; at++)
        if ((is_code(at) || at->p_type == PT_DYNAMIC ||
             (at->p_type == PT_LOAD && !(at->p_flags & PF_W))) &&
            ((copied += at->p_filesz) > LARGEST_IMAGE ||
             !copy_range(memory, image_address - headers.base + at->p_vaddr, at->p_filesz, copy,
                         at->p_offset)))
            return -ENOEXEC;
    headers.file.e_shoff = headers.file.e_shnum = headers.file.e_shstrndx = 0;
    return pwrite(copy, &headers.file, sizeof(headers.file), 0) < 0 ? -ENOEXEC : TAKE(copy, -1);
}

static bool has_code_at(const struct headers *headers, uint64_t offset)
{
    for (const Elf64_Phdr *at = headers->segments; at < headers->segments + headers->count; at++)
        if (is_code(at) && offset + PAGE > at->p_offset && offset < at->p_offset + at->p_filesz)
            return true;
    return false;
}

int moved_code_copy_from_archive(int archive, uint64_t code_offset, uint64_t *image_offset)
{
    struct stat status;
    if (fstat(archive, &status) < 0)
        return -ENOEXEC;
    uint64_t furthest = status.st_nlink ? FURTHEST_IN_ARCHIVE : FURTHEST_IN_NAMELESS_FILE;
    for (uint64_t back = 0; back <= MIN(code_offset, furthest); back += PAGE) {
        struct headers headers;
        if (!read_headers(archive, code_offset - back, &headers))
            continue;
        if (!has_code_at(&headers, back) || headers.size > LARGEST_IMAGE)
            break;
        /* Linkers put the section headers last. */
        uint64_t size = headers.file.e_shoff + headers.file.e_shnum * sizeof(Elf64_Shdr);
        size = size > LARGEST_IMAGE ? headers.size : MAX(size, headers.size);
        AUTO_CLOSE int copy = memfd_create("bpfprof-copy", MFD_CLOEXEC);
        *image_offset = code_offset - back;
        return copy >= 0 && copy_range(archive, *image_offset, size, copy, 0) ? TAKE(copy, -1)
                                                                              : -ENOEXEC;
    }
    return -ENOEXEC;
}
