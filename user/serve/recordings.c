#include "serve/recordings.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "views/json.h"

/* The oldest finished one that is hidden or not, or `count` if there is none. */
static size_t find_oldest_finished(const struct recordings *recordings, bool is_hidden)
{
    for (size_t i = recordings->count; i-- > 0;)
        if (recordings->items[i].end && !!recordings->items[i].is_hidden == is_hidden)
            return i;
    return recordings->count;
}

int recordings_start(struct recordings *recordings, const char *name, int64_t now,
                     struct error *error)
{
    if (!*name || strlen(name) >= RECORDING_NAME_SIZE)
        return error_set(error, -EINVAL, "a recording needs a name of 1 to %d bytes",
                         RECORDING_NAME_SIZE - 1);
    struct named_range *items = recordings->items;
    size_t visible = 0;
    for (size_t i = 0; i < recordings->count; i++)
        visible += !items[i].is_hidden;
    size_t replaced = recordings->count;
    if (visible < MOST_VISIBLE_RECORDINGS && recordings->count < MOST_RECORDINGS)
        recordings->count++;
    else
        replaced = find_oldest_finished(recordings, visible < MOST_VISIBLE_RECORDINGS);
    if (replaced == recordings->count)
        return error_set(error, -EBUSY, "%d recordings are running; stop one first",
                         MOST_VISIBLE_RECORDINGS);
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

void recordings_parse(struct recordings *recordings, struct span text)
{
    AUTO_FREE char *lines =
        must_format("%.*s", (int)text.size, text.size ? (const char *)text.data : "");
    char *rest = lines;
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
