#include "capture/files/code_files.h"

#include <errno.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "files/moved_code.h"
#include "files/opener.h"

#define LONGEST_RETRY_PAUSE (60 * SECOND)

enum {
    TRIES_IN_A_SHORTAGE = 8 /* of descriptors, while samples wait */
};

/* Opens a mapped file or a debug file, or else examines the process. */
struct open_job {
    struct job job;
    uint64_t process; /* its serial */
    struct mapped_file_query query;
    struct mapped_file *mapped;
    struct code_file *lacks_debug;
    unsigned tries;
};

static uint64_t identify(const struct stat *status, uint64_t fingerprint)
{
    uint64_t facts[] = {status->st_dev,
                        status->st_ino,
                        status->st_size,
                        timespec_nanoseconds(status->st_mtim),
                        timespec_nanoseconds(status->st_ctim),
                        fingerprint};
    return hash_bytes(facts, sizeof(facts)) | 1;
}

static uint64_t report_key(const struct mapped_file *mapped)
{
    uint64_t facts[] = {mapped->device, mapped->inode, mapped->generation,
                        hash_bytes(mapped->path, strlen(mapped->path))};
    return hash_bytes(facts, sizeof(facts));
}

static void forget_report(struct code_files *files, struct code_file *file)
{
    if (table_get_pointer(&files->by_report, file->report_key) == file)
        table_remove(&files->by_report, file->report_key);
    file->report_key = 0;
}

void code_files_close(struct code_files *files, struct code_file *file)
{
    forget_report(files, file);
    close_descriptor(&file->handle);
    if (file->debug)
        file->has_asked_for_debug = false;
    target_file_release(TAKE(file->debug, NULL));
    AUTO_TARGET_FILE struct target_file *open = file->target;
    file->target = target_file_create_closed(open);
    files->open_count--;
}

void code_files_forget(struct code_files *files, struct code_file *file)
{
    if (code_file_is_open(file))
        code_files_close(files, file);
    copies_forget_file(&files->copies, file);
    table_remove(&files->by_identity, file->identity);
    code_file_release(file);
}

static void drop_copy(struct copies *copies, struct code_file *copy)
{
    code_files_forget((struct code_files *)copies, copy);
}

static struct code_file *find_by_identity(struct code_files *files, uint64_t identity)
{
    return table_get_pointer(&files->by_identity, identity)
               ?: copies_find_original(&files->copies, identity);
}

/* What was opened is the file or a copy of it. With the same ID, its names are not read again. */
static void reopen(struct code_files *files, struct code_file *file, struct opened_file *opened)
{
    AUTO_TARGET_FILE struct target_file *closed = file->target;
    file->target = TAKE(opened->file, NULL);
    file->target->id = closed->id;
    target_file_set_build_id(file->target, closed->build_id);
    file->handle = TAKE(opened->handle, -1);
    mapped_file_release(TAKE(file->user.mapping.file, NULL));
    files->open_count++;
}

/* Returns the identity of what was opened. A mapping that had one keeps the rules that it had. */
static uint64_t add_file(struct code_files *files, struct opened_file *opened,
                         const struct mapped_file *mapped)
{
    const struct target_file *target = opened->file;
    if (target->file_system == FILE_SYSTEM_LOCAL)
        table_insert(&files->local_devices, target->status.st_dev);
    bool is_same_build = mapped->fingerprint && mapped->fingerprint == target->fingerprint;
    uint64_t identity =
        is_same_build ? mapped->identity : identify(&target->status, target->fingerprint);
    struct code_file *file = find_by_identity(files, identity);
    if (!file) {
        /* A copy takes the place of an original that is gone, since the kernel knows it by that. */
        uint64_t shared = copies_shared_identity(&files->copies, identity);
        struct code_file *failed = table_get_pointer(&files->by_identity, shared);
        if (failed)
            code_files_forget(files, failed);
        file = code_file_create(shared, TAKE(opened->file, NULL), TAKE(opened->handle, -1));
        copies_note_new_file(&files->copies, file,
                             shared == identity && identity != mapped->identity);
        table_insert(&files->by_identity, shared)->pointer = file;
        files->open_count++;
    } else if (file->target->is_closed) {
        reopen(files, file, opened);
    }
    file->used_at = clock_read(CLOCK_MONOTONIC);
    return identity;
}

static void note_mapped_file(struct code_files *files, const struct open_job *asked,
                             struct opened_file *opened)
{
    struct mapped_file *mapped = asked->mapped;
    if (opened->file) {
        const struct stat status = opened->file->status;
        mapped->identity = add_file(files, opened, mapped);
        mapped->image_offset = opened->image_offset;
        struct code_file *file = table_get_pointer(&files->by_identity, mapped->identity);
        /* Where the devices differ, as on btrfs, two files can have one report. */
        if (file && !file->report_key && !mapped->image_offset && status.st_dev == mapped->device &&
            status.st_ino == file->target->status.st_ino) {
            file->report_key = report_key(mapped);
            table_insert(&files->by_report, file->report_key)->pointer = file;
        }
    } else if (opened->result == -ETIMEDOUT) {
        mapped->stalled_until = clock_read(CLOCK_MONOTONIC) + POOL_STALL_MEMORY;
    } else {
        log_debug("cannot read %s of process %d: %s", mapped->path, asked->query.pid,
                  worker_failure_text(opened->result));
        mapped->is_not_elf = opened->result == -ENOEXEC;
        if (mapped->is_not_elf && starts_with(mapped->path, "/memfd:"))
            files->jit_files[report_key(mapped) % KNOWN_JIT_FILES] = report_key(mapped);
        mapped->unreadable_for = asked->query.pid;
        mapped->met_shortage = is_shortage(opened->result);
        /* A file that could not be found may only have been out of reach for a moment. */
        mapped->retry_pause = is_shortage(opened->result)
                                  ? RETRY_PAUSE
                                  : MIN(2 * mapped->retry_pause + RETRY_PAUSE, LONGEST_RETRY_PAUSE);
        mapped->retry_at =
            opened->result == -ESTALE ? FOREVER : clock_read(CLOCK_MONOTONIC) + mapped->retry_pause;
    }
}

static void note_moved_code(struct process *process, struct cursor *list)
{
    for (struct moved_code code; cursor_copy(list, &code, sizeof(code));) {
        struct mapping_report report = {
            .device = code.device, .inode = code.inode, .path = cursor_string(list)};
        struct mapped_file *file = mapped_file_create(&report, clock_read(CLOCK_MONOTONIC));
        if (!file)
            return;
        file->image_address = code.image_address;
        file->is_program = code.is_program;
        file->is_copy = true;
        mappings_reveal(&process->mappings, (struct mapping){code.start, code.end, code.offset,
                                                             .until = FOREVER, .file = file});
    }
}

static void note_examined(struct code_files *files, const struct open_job *asked,
                          struct opened_file *opened)
{
    struct process *process = table_get_pointer(&files->processes->latest, asked->query.pid);
    while (process && process->serial != asked->process)
        process = process->earlier;
    if (!process)
        return;
    process->was_examined = true;
    process->ask_again_at =
        is_shortage(opened->result) ? clock_read(CLOCK_MONOTONIC) + RETRY_PAUSE : 0;
    if (opened->root)
        root_release(TAKE(process->root, root_retain(opened->root)));
    if (process->until == FOREVER)
        note_moved_code(process, &opened->moved_code);
}

static void write_request(void *owner, const struct job *job, struct message *request)
{
    const struct code_files *files = owner;
    const struct open_job *asked = (const struct open_job *)job;
    if (asked->mapped)
        opener_ask_for_mapped_file(&asked->query, asked->mapped->path, &files->roots, request);
    else if (asked->lacks_debug)
        opener_ask_for_debug_file(asked->lacks_debug->target, asked->lacks_debug->layout.debug_link,
                                  files->debug_directories, request);
    else
        opener_ask_about_process(asked->query.pid, request);
}

static bool finish(void *owner, struct job *job, int result, struct received *reply)
{
    struct code_files *files = owner;
    AUTO_FREE struct open_job *asked = (struct open_job *)job;
    CLEANUP(opened_file_deinit) struct opened_file opened = {result, .handle = -1};
    if (reply)
        opened = opener_read_reply(reply, &files->roots, NULL);
    if (is_shortage(opened.result) && ++asked->tries < TRIES_IN_A_SHORTAGE) {
        job->not_before = clock_read(CLOCK_MONOTONIC) + RETRY_PAUSE;
        worker_pool_add(&files->openers, &TAKE(asked, NULL)->job);
        return true;
    }
    if (asked->lacks_debug) {
        asked->lacks_debug->has_asked_for_debug = true;
        asked->lacks_debug->debug = TAKE(opened.file, NULL);
        code_file_release(asked->lacks_debug);
    } else if (result != -ECANCELED) {
        (asked->mapped ? note_mapped_file : note_examined)(files, asked, &opened);
    }
    mapped_file_release(asked->mapped);
    return true;
}

static enum stack_end ask_to_reopen(void *files, struct code_file *file,
                                    struct awaited_job *awaited);

static void ask_for_debug_file(void *owner, struct code_file *file, struct awaited_job *awaited)
{
    struct code_files *files = owner;
    *awaited = (struct awaited_job){&files->openers, (uintptr_t)file};
    if (worker_pool_has(&files->openers, awaited->key))
        return;
    struct open_job *asked = must_calloc(1, sizeof(*asked));
    *asked = (struct open_job){
        {awaited->key, awaited->key, hash_combine(2, file->identity), .limits = OPENER_LIMITS},
        .lacks_debug = code_file_retain(file)};
    worker_pool_add(&files->openers, &asked->job);
}

void code_files_init(struct code_files *files, struct rule_reader *reader,
                     struct processes *processes, size_t limit, int poller)
{
    static const struct job_handlers handlers = {write_request, finish};
    *files = (struct code_files){.reader = reader, .processes = processes, .limit = limit};
    worker_pool_init(&files->openers, &opener_kind, &handlers, files, poller);
    /* A brief process's files have to be opened while it lives. */
    files->openers.must_be_prompt = true;
    copies_init(&files->copies, reader, &files->by_identity, drop_copy, poller);
    reader->reopen = ask_to_reopen;
    reader->find_debug = ask_for_debug_file;
    reader->owner = files;
}

void code_files_deinit(struct code_files *files)
{
    worker_pool_deinit(&files->openers);
    copies_deinit(&files->copies);
    table_for_each(entry, &files->by_identity)
        code_file_release(entry->pointer);
    table_deinit(&files->by_identity);
    table_deinit(&files->by_report);
    table_deinit(&files->local_devices);
    roots_deinit(&files->roots);
}

/* A user without a mapped file has its process examined. */
static enum stack_end ask_opener(struct code_files *files, const struct file_user *user,
                                 struct awaited_job *awaited)
{
    const struct mapping *mapping = &user->mapping;
    struct mapped_file *mapped = mapping->file;
    uint64_t subject = hash_combine(1, user->process);
    *awaited = (struct awaited_job){&files->openers, mapped ? (uintptr_t)mapped : subject};
    if (worker_pool_has(&files->openers, awaited->key))
        return STACK_WAITS_FOR_FILE;
    struct open_job *asked = must_calloc(1, sizeof(*asked));
    *asked = (struct open_job){{awaited->key, awaited->key, subject, .limits = OPENER_LIMITS},
                               user->process,
                               {user->pid, .ancestors = user->ancestors},
                               .mapped = mapped};
    if (mapped) {
        mapped->references++;
        asked->query = (struct mapped_file_query){
            user->pid,       user->ancestors, mapped->is_program,    mapping->start,
            mapping->end,    mapped->device,  mapped->inode,         mapped->generation,
            mapped->seen_at, mapping->offset, mapped->image_address, mapped->fingerprint};
        /* If the search for a file on a disk stalls, that is on a path of this process's own. */
        if (!table_find(&files->local_devices, mapped->device))
            asked->job.group = mapped->device;
    }
    worker_pool_add(&files->openers, &asked->job);
    return STACK_WAITS_FOR_FILE;
}

static struct file_user user_of(const struct process *process, struct mapping mapping)
{
    return (struct file_user){process->pid, process->serial, process->ancestors, mapping};
}

/* Unless that has failed lately. */
static enum stack_end ask_to_open(struct code_files *files, const struct file_user *user,
                                  struct awaited_job *awaited)
{
    const struct mapped_file *mapped = user->mapping.file;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (!mapped || mapped->is_not_elf || mapped->path[0] != '/')
        return STACK_FILE_UNREADABLE;
    if (mapped->unreadable_for == user->pid && now < mapped->retry_at)
        return mapped->met_shortage ? STACK_NO_DESCRIPTORS : STACK_FILE_UNREADABLE;
    return now < mapped->stalled_until ? STACK_FILE_STALLED : ask_opener(files, user, awaited);
}

static enum stack_end ask_to_reopen(void *files, struct code_file *file,
                                    struct awaited_job *awaited)
{
    return ask_to_open(files, &file->user, awaited);
}

/* Every 64-bit process has the same vDSO as the profiler. */
static struct code_file *find_vdso(struct code_files *files, const struct mapping *mapping)
{
    if (mapping->start <= UINT32_MAX)
        return NULL;
    struct table_entry *entry = table_insert(&files->by_identity, identify(&(struct stat){0}, 0));
    if (!entry->pointer)
        entry->pointer = code_file_create(entry->key, target_file_create_vdso(), -1);
    return entry->pointer;
}

static struct code_file *find_known_file(struct code_files *files, const struct mapping *mapping)
{
    struct mapped_file *mapped = mapping->file;
    if (mapped->path[0] != '/')
        return find_vdso(files, mapping);
    struct code_file *file = find_by_identity(files, mapped->identity);
    mapped->is_not_elf |=
        !file && files->jit_files[report_key(mapped) % KNOWN_JIT_FILES] == report_key(mapped);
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
    struct file_user user = user_of(process, *mapping);
    if (!(code->file = find_known_file(files, mapping)))
        return ask_to_open(files, &user, awaited);
    code->mapping.offset -= mapped->image_offset;
    if (code->file->target->is_closed) {
        mapped->references++;
        mapped_file_release(TAKE(code->file->user, user).mapping.file);
    }
    if (!copies_rule_out(&files->copies, code->file, awaited))
        return STACK_WAITS_FOR_FILE;
    if (code->file->failure == -ESTALE)
        return STACK_FILE_UNREADABLE;
    enum stack_end problem = rule_reader_find_layout(files->reader, code->file, awaited);
    mapped->fingerprint = target_file_lasting_fingerprint(code->file->target);
    mapped->is_not_elf = problem && code->file->failure == -ENOEXEC;
    if (!problem && binary_load_bias(&code->file->layout.segments, mapping->start, mapping->end,
                                     mapping->offset, &code->bias) < 0)
        return STACK_FILE_UNREADABLE;
    return problem;
}

bool code_files_find_code(struct code_files *files, struct process *process, uint64_t address,
                          int64_t time, struct code *code, struct awaited_job *awaited)
{
    const struct mapping *mapping = mappings_find(&process->mappings, address, time);
    if (!mapping)
        return false;
    *code = (struct code){.mapping = *mapping};
    /* What was written to it before its first sample is what that sample ran. */
    if (mapping->file && !mapping->file->was_sampled) {
        mapping->file->was_sampled = true;
        mapping->file->seen_at = MAX(mapping->file->seen_at, time);
    }
    if (mapping->file)
        code->problem = find_file(files, process, code, awaited);
    if (code->file)
        code->file->used_at = MAX(code->file->used_at, time);
    if (mapping->file && !mapping->file->is_not_elf)
        return true;
    *code = (struct code){.mapping = *mapping, .is_generated = true};
    if (process->ask_again_at && time > process->ask_again_at) {
        process->ask_again_at = 0;
        process->was_examined = false;
    }
    /* It may be a file's code, copied. If not, its names have to be found in the process's root. */
    if (!process->was_examined && process->until == FOREVER) {
        struct file_user user = user_of(process, (struct mapping){0});
        code->problem = ask_opener(files, &user, awaited);
    }
    return true;
}
