#include "capture/files/code_files.h"

#include <errno.h>

#include "base/hash.h"
#include "base/log.h"
#include "files/opener.h"
#include "process/remapped_text.h"

/* Opens a mapped file, or without one the process's program. */
struct open_job {
    struct job job;
    uint64_t process; /* its serial */
    struct mapped_file_query query;
    struct mapped_file *mapped;
};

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

static void close_file(struct code_files *files, struct code_file *file)
{
    table_remove(&files->by_identity, file->identity);
    if (table_get_pointer(&files->by_report, file->report_key) == file)
        table_remove(&files->by_report, file->report_key);
    code_file_release(file);
}

/* Gives the one that is open already, if there is one. */
static struct code_file *add_file(struct code_files *files, struct opened_file *opened)
{
    const struct target_file *target = opened->file;
    if (target->file_system == FILE_SYSTEM_LOCAL)
        table_insert(&files->local_devices, target->status.st_dev);
    struct table_entry *entry = table_insert(&files->by_identity, identify(&target->status));
    if (!entry->pointer)
        entry->pointer =
            code_file_create(entry->key, TAKE(opened->file, NULL), TAKE(opened->handle, -1));
    struct code_file *file = entry->pointer;
    file->used_at = clock_read(CLOCK_MONOTONIC);
    return file;
}

static void note_mapped_file(struct code_files *files, const struct open_job *asked,
                             struct opened_file *opened)
{
    struct mapped_file *mapped = asked->mapped;
    if (opened->file) {
        struct code_file *file = add_file(files, opened);
        mapped->identity = file->identity;
        /* Where the devices differ, as on btrfs, two files can have one report. */
        if (!file->report_key && file->target->status.st_dev == mapped->device) {
            file->report_key = report_key(mapped);
            table_insert(&files->by_report, file->report_key)->pointer = file;
        }
    } else if (opened->result == -ETIMEDOUT) {
        mapped->stalled_until = clock_read(CLOCK_MONOTONIC) + POOL_STALL_MEMORY;
    } else {
        log_debug("cannot read %s of process %d: %s", mapped->path, asked->query.pid,
                  worker_failure_text(opened->result));
        mapped->is_not_elf = opened->result == -ENOEXEC;
        mapped->unreadable_for = asked->query.pid;
    }
}

static void note_program(struct code_files *files, const struct open_job *asked,
                         struct opened_file *opened)
{
    struct process *process = table_get_pointer(&files->processes->latest, asked->query.pid);
    while (process && process->serial != asked->process)
        process = process->earlier;
    if (!process)
        return;
    process->has_asked_for_program = true;
    process->root = root_retain(opened->root);
    process->entry_point = opened->entry_point;
    /* After an exec, what was opened is the next program. */
    if (opened->file && opened->entry_point && process->until == FOREVER)
        process->program = add_file(files, opened)->identity;
}

static void write_request(void *owner, const struct job *job, struct message *request)
{
    const struct code_files *files = owner;
    const struct open_job *asked = (const struct open_job *)job;
    if (asked->mapped)
        opener_ask_for_mapped_file(&asked->query, asked->mapped->path, &files->roots, request);
    else
        opener_ask_for_program(asked->query.pid, request);
}

static bool finish(void *owner, struct job *job, int result, struct received *reply)
{
    struct code_files *files = owner;
    AUTO_FREE struct open_job *asked = (struct open_job *)job;
    CLEANUP(opened_file_deinit) struct opened_file opened = {result, .handle = -1};
    if (reply)
        opened = opener_read_reply(reply, &files->roots, NULL);
    if (result != -ECANCELED)
        (asked->mapped ? note_mapped_file : note_program)(files, asked, &opened);
    mapped_file_release(asked->mapped);
    return true;
}

void code_files_init(struct code_files *files, struct rule_reader *reader,
                     struct processes *processes, size_t limit, int poller)
{
    static const struct job_handlers handlers = {write_request, finish};
    *files = (struct code_files){.reader = reader, .processes = processes, .limit = limit};
    worker_pool_init(&files->openers, &opener_kind, &handlers, files, poller);
}

void code_files_deinit(struct code_files *files)
{
    worker_pool_deinit(&files->openers);
    table_for_each(entry, &files->by_identity)
        code_file_release(entry->pointer);
    table_deinit(&files->by_identity);
    table_deinit(&files->by_report);
    table_deinit(&files->local_devices);
    roots_deinit(&files->roots);
}

/* `mapping` is NULL to ask for the process's program. */
static enum stack_end ask_opener(struct code_files *files, const struct process *process,
                                 const struct mapping *mapping, struct awaited_job *awaited)
{
    struct mapped_file *mapped = mapping ? mapping->file : NULL;
    uint64_t subject = hash_combine(1, process->serial);
    *awaited = (struct awaited_job){&files->openers, mapped ? (uintptr_t)mapped : subject};
    if (worker_pool_has(&files->openers, awaited->key))
        return STACK_WAITS_FOR_FILE;
    struct open_job *asked = must_calloc(1, sizeof(*asked));
    *asked = (struct open_job){{awaited->key, awaited->key, subject, OPENER_LIMITS},
                               process->serial,
                               {process->pid, .ancestors = process->ancestors},
                               mapped};
    if (mapped) {
        mapped->references++;
        asked->query = (struct mapped_file_query){
            process->pid,   process->ancestors, mapped->is_program, mapping->start, mapping->end,
            mapped->device, mapped->inode,      mapped->generation, mapped->seen_at};
        /* If the search for a file on a disk stalls, that is on a path of this process's own. */
        if (!table_find(&files->local_devices, mapped->device))
            asked->job.group = mapped->device;
    }
    worker_pool_add(&files->openers, &asked->job);
    return STACK_WAITS_FOR_FILE;
}

/* Every 64-bit process has the same vDSO as the profiler. */
static struct code_file *find_vdso(struct code_files *files, const struct mapping *mapping)
{
    if (mapping->start <= UINT32_MAX)
        return NULL;
    struct table_entry *entry = table_insert(&files->by_identity, identify(&(struct stat){0}));
    if (!entry->pointer)
        entry->pointer = code_file_create(entry->key, target_file_create_vdso(), -1);
    return entry->pointer;
}

static struct code_file *find_open_file(struct code_files *files, const struct mapping *mapping)
{
    struct mapped_file *mapped = mapping->file;
    if (mapped->path[0] != '/')
        return find_vdso(files, mapping);
    struct code_file *file = table_get_pointer(&files->by_identity, mapped->identity);
    if (file || mapped->is_not_elf)
        return file;
    /* While we hold a file open, no other can take its inode. */
    file = table_get_pointer(&files->by_report, report_key(mapped));
    if (!file || was_written_after(&file->target->status, mapped->seen_at) ||
        !code_file_is_surely_unchanged(file))
        return NULL;
    mapped->identity = file->identity;
    return file;
}

static enum stack_end find_file(struct code_files *files, const struct process *process,
                                struct code *code, struct awaited_job *awaited)
{
    const struct mapping *mapping = &code->mapping;
    struct mapped_file *mapped = mapping->file;
    if (!(code->file = find_open_file(files, mapping))) {
        if (mapped->is_not_elf || mapped->unreadable_for == process->pid || mapped->path[0] != '/')
            return STACK_FILE_UNREADABLE;
        if (mapped->stalled_until && clock_read(CLOCK_MONOTONIC) < mapped->stalled_until)
            return STACK_FILE_STALLED;
        return ask_opener(files, process, mapping, awaited);
    }
    if (code->file->failure == -ESTALE)
        return STACK_FILE_UNREADABLE;
    enum stack_end problem = rule_reader_find_layout(files->reader, code->file, awaited);
    mapped->is_not_elf = problem && code->file->failure == -ENOEXEC;
    if (!problem && binary_load_bias(&code->file->layout.segments, mapping->start, mapping->end,
                                     mapping->offset, &code->bias) < 0)
        return STACK_FILE_UNREADABLE;
    return problem;
}

/*
 * Code that no file describes may be the program's own, moved. If it is generated, then its names
 * will have to be found in the process's root. Returns whether both are known by now.
 */
static bool examine_program(struct code_files *files, struct process *process, struct code *code,
                            struct awaited_job *awaited)
{
    if (!process->has_asked_for_program && process->until == FOREVER) {
        code->problem = ask_opener(files, process, NULL, awaited);
        return false;
    }
    struct code_file *program = table_get_pointer(&files->by_identity, process->program);
    if (program &&
        rule_reader_find_layout(files->reader, program, awaited) == STACK_WAITS_FOR_FILE) {
        code->file = program;
        code->problem = STACK_WAITS_FOR_FILE;
        return false;
    }
    if (program && program->has_layout) {
        struct mapping_report report = {.device = program->target->status.st_dev,
                                        .inode = program->target->status.st_ino,
                                        .path = program->target->path};
        restore_remapped_text(&process->mappings, &report, &program->layout.segments,
                              process->entry_point - program->layout.entry);
    }
    process->program = 0;
    process->has_asked_for_program = true;
    return true;
}

bool code_files_find_code(struct code_files *files, struct process *process, uint64_t address,
                          int64_t time, struct code *code, struct awaited_job *awaited)
{
    const struct mapping *mapping = mappings_find(&process->mappings, address, time);
    if (!mapping)
        return false;
    *code = (struct code){.mapping = *mapping};
    if (mapping->file)
        code->problem = find_file(files, process, code, awaited);
    if (code->file)
        code->file->used_at = time;
    if (mapping->file && !mapping->file->is_not_elf)
        return true;
    *code = (struct code){.mapping = *mapping, .is_generated = true};
    if (process->has_asked_for_program && !process->program)
        return true;
    return !examine_program(files, process, code, awaited) ||
           code_files_find_code(files, process, address, time, code, awaited);
}

bool code_files_have_room(const struct code_files *files)
{
    return files->by_identity.count <= files->limit ||
           !worker_pool_backlog(&files->reader->workers);
}

typedef VECTOR(struct code_file *) file_vector;

static int compare_last_use(const void *left, const void *right)
{
    return COMPARE((*(struct code_file *const *)left)->used_at,
                   (*(struct code_file *const *)right)->used_at);
}

/* Leaves out those that a sample or a job holds. */
static void list_by_last_use(const struct code_files *files, file_vector *listed)
{
    table_for_each(entry, &files->by_identity)
        if (((struct code_file *)entry->pointer)->references == 1)
            vector_push(listed, entry->pointer);
    vector_sort(listed, compare_last_use);
}

void code_files_evict(struct code_files *files, int64_t unused_since)
{
    AUTO_VECTOR file_vector listed = {0};
    list_by_last_use(files, &listed);
    /* Going well under the limit keeps this from running for every new file. */
    size_t count = files->by_identity.count;
    size_t kept = count > files->limit ? files->limit * 3 / 4 : count;
    vector_for_each(file, &listed) {
        if (files->by_identity.count <= kept && (*file)->used_at >= unused_since)
            break;
        close_file(files, *file);
        files->evictions++;
    }
    roots_prune(&files->roots);
}

void code_files_drop_changed(struct code_files *files, int64_t used_since)
{
    AUTO_VECTOR file_vector listed = {0};
    list_by_last_use(files, &listed);
    /* A small file was copied when it was opened. */
    vector_for_each(file, &listed)
        if ((*file)->used_at >= used_since && (*file)->handle >= 0 &&
            (*file)->target->status.st_size > IMAGE_LARGEST_COPY &&
            !code_file_is_surely_unchanged(*file))
            close_file(files, *file);
}
