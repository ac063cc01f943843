#include "symbols/worker/asked_files.h"

#include "files/envelope.h"
#include "symbols/worker/protocol.h"

int take_enveloped_file(struct received *message)
{
    AUTO_CLOSE int envelope = received_take_descriptor(message);
    return envelope < 0 ? envelope : envelope_open(envelope);
}

static int ask(struct asked_files *files, struct received *answer)
{
    if (channel_send(files->channel, &files->question, -1) < 0 ||
        channel_receive(files->channel, -1, answer) < 0)
        _exit(0);
    return (int32_t)cursor_u32(&answer->body);
}

static int open_file(struct file_access *access, bool is_in_target_root, const char *path)
{
    struct asked_files *files = (struct asked_files *)access;
    struct received answer;
    message_begin(&files->question, ASK_FOR_FILE);
    message_put(&files->question, &(uint8_t){is_in_target_root});
    message_put_text(&files->question, path);
    return ask(files, &answer) ?: take_enveloped_file(&answer);
}

static void list(struct file_access *access, path_vector *paths)
{
    struct asked_files *files = (struct asked_files *)access;
    struct received answer;
    message_begin(&files->question, ASK_FOR_LISTING);
    for (ask(files, &answer); cursor_remaining(&answer.body);)
        vector_push(paths, must_strdup(cursor_string(&answer.body)));
}

static int download(struct file_access *access, enum download_kind kind, const char *build_id,
                    const char *name, char **path)
{
    struct asked_files *files = (struct asked_files *)access;
    struct received answer;
    message_begin(&files->question, ASK_FOR_DOWNLOAD);
    message_put(&files->question, &(uint8_t){kind});
    message_put_text(&files->question, build_id);
    message_put_text(&files->question, name);
    int result = ask(files, &answer);
    *path = must_strdup(cursor_string(&answer.body));
    return result ?: take_enveloped_file(&answer);
}

void asked_files_init(struct asked_files *files, struct channel *channel)
{
    *files = (struct asked_files){{open_file, list, NULL}, .channel = channel};
}

void asked_files_allow_downloads(struct asked_files *files, bool may_download)
{
    files->access.download = may_download ? download : NULL;
}
