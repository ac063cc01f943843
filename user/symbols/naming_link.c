#include "symbols/naming_link.h"

#include <dirent.h>
#include <errno.h>

#include "base/hash.h"
#include "base/log.h"
#include "files/envelope.h"
#include "sandbox/worker_pool.h"

/* For a request that is about no one file. */
#define USUAL_STALL_TIME (5 * SECOND)
#define LONGEST_SHORTAGE (2 * SECOND)
#define MOST_FORGOTTEN_WORK (15 * MILLISECOND)

enum {
    MOST_LISTED_ENTRIES = 20000,
    MOST_LISTED_DEPTH = 8,
    MOST_STALLS = 1024,
};

void naming_link_init(struct naming_link *link, const struct naming_options *options)
{
    *link = (struct naming_link){options, .worker.kind = &naming_worker_kind,
                                 .opener.kind = &opener_kind};
    if (options->use_debuginfod)
        link->downloader = downloader_create(options);
}

void naming_link_deinit(struct naming_link *link)
{
    worker_stop(&link->worker);
    worker_stop(&link->opener);
    downloader_destroy(TAKE(link->downloader, NULL));
    table_deinit(&link->stalls);
    message_deinit(&link->request);
    message_deinit(&link->answer);
}

void naming_link_rest(struct naming_link *link)
{
    int64_t used = link->worker.pid ? clock_read_process(link->worker.pid) : 0;
    if (link->forgotten_work + used > MOST_FORGOTTEN_WORK)
        return;
    link->forgotten_work += used;
    worker_stop(&link->worker);
    worker_stop(&link->opener);
}

void naming_link_begin(struct naming_link *link, enum naming_message type, enum naming_level level,
                       bool may_use_other_files)
{
    const text_vector *directories = &link->options->debug_directories;
    struct naming_settings settings = {level, may_use_other_files, link->downloader != NULL,
                                       link->is_drafting, directories->count};
    message_begin(&link->request, type);
    message_put(&link->request, &settings);
    vector_for_each(directory, directories)
        message_put_text(&link->request, *directory);
}

static bool has_stalled(const struct naming_link *link, uint64_t group)
{
    const struct table_entry *stall = table_find(&link->stalls, group);
    return stall && clock_read(CLOCK_MONOTONIC) < (int64_t)stall->value;
}

static void note_stall(struct naming_link *link, uint64_t group)
{
    if (link->stalls.count >= MOST_STALLS)
        table_deinit(&link->stalls);
    table_insert(&link->stalls, group)->value = clock_read(CLOCK_MONOTONIC) + POOL_STALL_MEMORY;
}

/* Which mount a path is on cannot be asked without stalling, so its first two parts stand in. */
static uint64_t group_of_path(const struct root *root, const char *path)
{
    const char *end = path;
    for (int part = 0; part < 2 && *end; part++)
        end = strchrnul(end + 1, '/');
    return hash_combine(hash_bytes(path, end - path), root ? root->identity : 0);
}

bool naming_link_outwait(struct naming_link *link, int result)
{
    if (!is_shortage(result))
        return false;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (!link->short_since || now > link->short_since + POOL_STALL_MEMORY)
        link->short_since = now;
    return now < link->short_since + LONGEST_SHORTAGE && usleep(RETRY_PAUSE / MICROSECOND) == 0;
}

static struct opened_file open_once(struct naming_link *link, enum open_request_type type,
                                    struct root *root, const char *path)
{
    uint64_t group = group_of_path(root, path);
    if (has_stalled(link, group))
        return (struct opened_file){-ETIMEDOUT, .handle = -1};
    struct received reply;
    opener_ask_for_path(type, root, path, &link->answer);
    int result = worker_ask(&link->opener, &link->answer, OPENER_LIMITS, &reply);
    if (result == 0)
        return opener_read_reply(&reply, NULL, root);
    if (result == -ETIMEDOUT) {
        log_warning("not using %s: %s", path, worker_failure_text(result));
        note_stall(link, group);
    }
    return (struct opened_file){result, .handle = -1};
}

struct opened_file naming_link_open(struct naming_link *link, enum open_request_type type,
                                    struct root *root, const char *path)
{
    struct opened_file opened;
    do
        opened = open_once(link, type, root, path);
    while (naming_link_outwait(link, opened.result));
    return opened;
}

static int send_answer(struct naming_link *link)
{
    return channel_send(&link->worker.channel, &link->answer, USUAL_STALL_TIME / MILLISECOND) < 0
               ? worker_reject(&link->worker)
               : 0;
}

static int answer_with_file(struct naming_link *link, int envelope, const char *path)
{
    message_begin(&link->answer, FILE_ANSWER);
    message_put(&link->answer, &(int32_t){envelope < 0 ? envelope : 0});
    message_put_text(&link->answer, path);
    if (envelope >= 0)
        message_put_descriptor(&link->answer, envelope);
    return send_answer(link);
}

static int give_file(struct naming_link *link, struct cursor *question)
{
    struct root *root = cursor_u8(question) && link->subject ? link->subject->root : NULL;
    const char *path = cursor_string(question);
    if (strlen(path) >= PATH_MAX)
        return worker_reject(&link->worker);
    CLEANUP(opened_file_deinit)
    struct opened_file opened = naming_link_open(link, OPEN_BINARY, root, path);
    return answer_with_file(link, opened.result ?: opened.file->envelope, "");
}

static int give_download(struct naming_link *link, struct cursor *question)
{
    enum download_kind kind = cursor_u8(question) ? DOWNLOAD_EXECUTABLE : DOWNLOAD_DEBUG_FILE;
    const char *build_id = cursor_string(question);
    const char *name = cursor_string(question);
    if (!link->downloader || link->is_drafting || !is_build_id(build_id))
        return worker_reject(&link->worker);
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int file = downloader_fetch(link->downloader, kind, build_id, name, &path);
    AUTO_CLOSE int envelope = file < 0 ? file : envelope_create(file);
    return answer_with_file(link, envelope, path ?: "");
}

/* These are the user's own directories, so bpfprof may wait on them. */
static void list_directory(const char *path, unsigned depth, size_t *seen, struct message *answer)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (struct dirent *entry; *seen < MOST_LISTED_ENTRIES && (entry = readdir(directory));) {
        if (entry->d_name[0] == '.' && strcmp(entry->d_name, ".debug") != 0)
            continue;
        ++*seen;
        AUTO_FREE char *child = must_format("%s/%s", path, entry->d_name);
        if (entry->d_type != DT_DIR && strlen(child) < PATH_MAX)
            message_put_text(answer, child);
        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && depth < MOST_LISTED_DEPTH)
            list_directory(child, depth + 1, seen, answer);
    }
    closedir(directory);
}

static int give_listing(struct naming_link *link)
{
    size_t seen = 0;
    message_begin(&link->answer, FILE_ANSWER);
    message_put(&link->answer, &(int32_t){0});
    vector_for_each(directory, &link->options->debug_directories)
        list_directory(*directory, 0, &seen, &link->answer);
    return send_answer(link);
}

/* Only the naming of addresses can be given up, since only that is asked for again. */
static int wait_unless_stopped(struct naming_link *link, struct received *reply)
{
    while (link->request.type != NAME_ADDRESSES || !naming_should_stop(link->options)) {
        int result = worker_wait_a_tick(&link->worker, reply);
        if (result != -EAGAIN)
            return result;
    }
    worker_stop(&link->worker);
    return -EINTR;
}

int naming_link_next(struct naming_link *link, struct received *reply)
{
    int result;
    while ((result = wait_unless_stopped(link, reply)) == 0) {
        if (reply->type == ASK_FOR_FILE)
            result = give_file(link, &reply->body);
        else if (reply->type == ASK_FOR_DOWNLOAD)
            result = give_download(link, &reply->body);
        else if (reply->type == ASK_FOR_LISTING)
            result = give_listing(link);
        else
            return 0;
        if (result < 0)
            return result;
        worker_excuse_wait(&link->worker);
    }
    if (result == -ETIMEDOUT && link->subject && link->subject->file_system != FILE_SYSTEM_LOCAL)
        note_stall(link, target_file_stall_group(link->subject));
    return result;
}

int naming_link_ask(struct naming_link *link, const struct target_file *subject, int64_t cpu_time,
                    struct received *reply)
{
    if (subject && has_stalled(link, target_file_stall_group(subject)))
        return -ETIMEDOUT;
    link->subject = subject;
    struct worker_limits limits = {cpu_time,
                                   subject ? target_file_stall_time(subject) : USUAL_STALL_TIME};
    return worker_send(&link->worker, &link->request, limits, USUAL_STALL_TIME / MILLISECOND)
               ?: naming_link_next(link, reply);
}

int naming_link_ask_once(struct naming_link *link, const struct target_file *subject,
                         int64_t cpu_time, struct received *reply)
{
    int result = naming_link_ask(link, subject, cpu_time, reply);
    return result == 0 && reply->type != NAMING_DONE ? worker_reject(&link->worker) : result;
}
