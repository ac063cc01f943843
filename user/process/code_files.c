#include "process/code_files.h"

#include <elf.h>
#include <errno.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "process/file_search.h"

static void close_file(struct code_files *files, struct code_file *file)
{
    table_remove(&files->by_identity, file->identity);
    if (table_get_pointer(&files->by_report, file->report_key) == file)
        table_remove(&files->by_report, file->report_key);
    unwind_file_destroy(file->unwind);
    free(file);
}

void code_files_deinit(struct code_files *files)
{
    code_files_evict(files, FOREVER);
    table_deinit(&files->by_identity);
    table_deinit(&files->by_report);
    roots_deinit(&files->roots);
}

static uint64_t identify(const struct stat *status)
{
    uint64_t facts[] = {status->st_dev, status->st_ino, status->st_size,
                        timespec_nanoseconds(status->st_mtim),
                        timespec_nanoseconds(status->st_ctim)};
    return hash_bytes(facts, sizeof(facts)) | 1;
}

static uint64_t report_key(const struct mapped_file *mapped)
{
    uint64_t facts[] = {mapped->device, mapped->inode, mapped->generation,
                        hash_bytes(mapped->path, strlen(mapped->path))};
    return hash_bytes(facts, sizeof(facts));
}

/* Every 64-bit process has the same vDSO as the profiler. */
static int open_vdso(const struct mapping *mapping, struct binary **binary)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header || mapping->start <= UINT32_MAX)
        return -ENOENT;
    struct span bytes = {(const uint8_t *)header,
                         header->e_shoff + header->e_shnum * header->e_shentsize};
    return binary_from_memory(bytes, mapping->file->path, binary);
}

/* Gives the file if it is open already, and otherwise a new binary. */
static int open_binary(struct code_files *files, const struct process *process,
                       const struct mapping *mapping, struct code_file **file,
                       struct binary **binary)
{
    if (mapping->file->path[0] != '/')
        return open_vdso(mapping, binary);
    struct root *root;
    AUTO_CLOSE int descriptor = file_search_open(&files->roots, process, mapping, &root);
    struct stat status;
    if (descriptor < 0)
        return descriptor;
    if (fstat(descriptor, &status) == 0 &&
        (*file = table_get_pointer(&files->by_identity, identify(&status))))
        return 0;
    return binary_create(TAKE(descriptor, -1), mapping->file->path, root, binary);
}

static struct code_file *open_anew(struct code_files *files, const struct process *process,
                                   const struct mapping *mapping)
{
    struct mapped_file *mapped = mapping->file;
    struct code_file *file = NULL;
    AUTO_BINARY struct binary *binary = NULL;
    int result = open_binary(files, process, mapping, &file, &binary);
    if (result < 0) {
        log_debug("cannot read %s of process %d: %s", mapped->path, process->pid,
                  strerror(-result));
        mapped->is_not_elf = result == -ENOEXEC;
        mapped->unreadable_for = process->pid;
    }
    if (!binary)
        return file;
    struct table_entry *entry = table_insert(&files->by_identity, identify(&binary->status));
    if (!entry->pointer) {
        file = entry->pointer = must_calloc(1, sizeof(*file));
        *file = (struct code_file){entry->key, report_key(mapped),
                                   .unwind = unwind_file_create(binary)};
        /* Where the devices differ, as on btrfs, two files can have one report. */
        if (binary->status.st_dev == mapped->device)
            table_insert(&files->by_report, file->report_key)->pointer = file;
    }
    return entry->pointer;
}

static struct code_file *find_file(struct code_files *files, const struct process *process,
                                   const struct mapping *mapping)
{
    struct mapped_file *mapped = mapping->file;
    struct code_file *file = table_get_pointer(&files->by_identity, mapped->identity);
    if (file || mapped->is_not_elf || mapped->unreadable_for == process->pid)
        return file;
    /* While we hold a file open, no other can take its inode. */
    file = table_get_pointer(&files->by_report, report_key(mapped));
    if (!file || binary_file_changed(file->unwind->binary) ||
        was_written_after_mapping(mapped, &file->unwind->binary->status) ||
        (mapped->path[0] != '/' && mapping->start <= UINT32_MAX))
        file = open_anew(files, process, mapping);
    if (file)
        mapped->identity = file->identity;
    return file;
}

bool code_files_find_code(struct code_files *files, struct process *process, uint64_t address,
                          int64_t time, struct code *code)
{
    const struct mapping *mapping = mappings_find(&process->mappings, address, time);
    if (mapping && !mapping->file && !TAKE(process->has_checked_remapped_text, true)) {
        restore_remapped_text(process);
        mapping = mappings_find(&process->mappings, address, time);
    }
    if (!mapping)
        return false;
    *code = (struct code){.mapping = *mapping};
    struct code_file *file = mapping->file ? find_file(files, process, mapping) : NULL;
    if (file && binary_load_bias(file->unwind->binary, mapping->start, mapping->end,
                                 mapping->offset, &code->bias) == 0) {
        code->file = file;
        file->used_at = time;
    }
    code->is_generated = !mapping->file || mapping->file->is_not_elf;
    return true;
}

typedef VECTOR(struct code_file *) file_vector;

static int compare_last_use(const void *left, const void *right)
{
    return COMPARE((*(struct code_file *const *)left)->used_at,
                   (*(struct code_file *const *)right)->used_at);
}

static void list_by_last_use(const struct code_files *files, file_vector *listed)
{
    table_for_each(entry, &files->by_identity)
        vector_push(listed, entry->pointer);
    vector_sort(listed, compare_last_use);
}

void code_files_evict(struct code_files *files, int64_t unused_since)
{
    AUTO_VECTOR file_vector listed = {0};
    list_by_last_use(files, &listed);
    /* Going well under the limit keeps this from running for every new file. */
    size_t kept = listed.count > files->limit ? files->limit * 3 / 4 : listed.count;
    vector_for_each(file, &listed) {
        if (files->by_identity.count <= kept && (*file)->used_at >= unused_since)
            break;
        close_file(files, *file);
        files->evictions++;
    }
    roots_prune(&files->roots);
}

void code_files_trim(struct code_files *files, int64_t used_since)
{
    AUTO_VECTOR file_vector listed = {0};
    list_by_last_use(files, &listed);
    vector_for_each(file, &listed) {
        if ((*file)->used_at < used_since)
            continue;
        if (binary_is_intact((*file)->unwind->binary))
            image_trim(&(*file)->unwind->binary->image);
        else
            close_file(files, *file);
    }
}
