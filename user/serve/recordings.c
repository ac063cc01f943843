#include "serve/recordings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "views/json.h"

enum {
    LARGEST_FILE = 64 * 1024
};

int recordings_start(struct recordings *recordings, const char *name, int64_t now,
                     struct error *error)
{
    if (!*name || strlen(name) >= RECORDING_NAME_SIZE)
        return error_set(error, -EINVAL, "a recording needs a name of 1 to %d bytes",
                         RECORDING_NAME_SIZE - 1);
    struct named_range *items = recordings->items;
    size_t replaced = recordings->count;
    if (replaced == MOST_RECORDINGS) {
        while (replaced > 0 && !items[replaced - 1].end)
            replaced--;
        if (!replaced--)
            return error_set(error, -EBUSY, "%d recordings are running; stop one first",
                             MOST_RECORDINGS);
    } else {
        recordings->count++;
    }
    while (recordings_find(recordings, now))
        now++;
    memmove(items + 1, items, replaced * sizeof(*items));
    items[0] = (struct named_range){.start = now};
    memcpy(items[0].name, name, strlen(name));
    text_make_printable(items[0].name);
    return 0;
}

struct named_range *recordings_find(struct recordings *recordings, int64_t id)
{
    for (size_t i = 0; i < recordings->count; i++)
        if (recordings->items[i].start == id)
            return &recordings->items[i];
    return NULL;
}

void recordings_format(const struct recordings *recordings, byte_vector *text)
{
    for (size_t i = 0; i < MIN(recordings->count, MOST_RECORDINGS); i++) {
        struct named_range item = recordings->items[i];
        item.name[sizeof(item.name) - 1] = '\0';
        AUTO_FREE char *line = must_format("%" PRId64 " %" PRId64 " %d %s\n", item.start, item.end,
                                           !!item.is_hidden, text_make_printable(item.name));
        vector_append(text, line, strlen(line));
    }
}

void recordings_load(struct recordings *recordings, int directory)
{
    AUTO_CLOSE int file =
        openat(directory, RECORDINGS_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_VECTOR byte_vector text = {0};
    int result = file < 0 ? -errno : file_read_all(file, LARGEST_FILE, &text);
    if (result < 0 && result != -ENOENT)
        log_warning("cannot read " RECORDINGS_FILE ": %s", strerror(-result));
    char *rest = result < 0 ? NULL : (char *)text.items;
    for (char *line; (line = strsep(&rest, "\n")) && recordings->count < MOST_RECORDINGS;) {
        struct named_range item = {0};
        int name_offset = 0;
        sscanf(line, "%15" SCNd64 " %15" SCNd64 " %1" SCNu64 " %n", &item.start, &item.end,
               &item.is_hidden, &name_offset);
        snprintf(item.name, sizeof(item.name), "%s", line + name_offset);
        if (name_offset)
            recordings->items[recordings->count++] = item;
        else if (*line)
            log_warning("leaving out a damaged line of " RECORDINGS_FILE);
    }
}

void recordings_write_json(const struct recordings *recordings, FILE *stream)
{
    fputc('[', stream);
    for (size_t i = 0; i < recordings->count; i++) {
        const struct named_range *item = &recordings->items[i];
        fprintf(stream, "%s{\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"hidden\":%s,\"name\":",
                i ? "," : "", item->start, item->end, item->is_hidden ? "true" : "false");
        json_write_string(stream, item->name);
        fputc('}', stream);
    }
    fputc(']', stream);
}
