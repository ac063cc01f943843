#include "history/piece.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "profile/formats/pprof.h"
#include "profile/values.h"

#define NAME_START "bpfprof-%Y%m%dT%H%M%S."
#define SUBFIELD_ID ('b' | 'p' << 8)

/* RFC 1952 */
enum {
    GZIP_MAGIC = 0x088b1f,
    GZIP_FLAGS_OFFSET = 3,
    GZIP_HAS_EXTRA = 4,
    GZIP_FIXED_SIZE = 10,
    SUBFIELD_HEADER_SIZE = 4,
};

enum {
    LONGEST_PROCESS_NAME = 31,
};

struct piece_name piece_name(struct stretch time)
{
    struct piece_name name;
    struct tm fields = {0};
    gmtime_r(&(time_t){time.start / SECOND}, &fields);
    size_t length = strftime(name.text, sizeof(name.text), NAME_START, &fields);
    long long duration = time.end - time.start;
    snprintf(name.text + length, sizeof(name.text) - length, "%09lldZ-%lld.%09llds.pb.gz",
             time.start % SECOND, duration / SECOND, duration % SECOND);
    return name;
}

bool piece_parse_name(const char *name, struct stretch *time)
{
    struct tm fields = {0};
    const char *rest = strptime(name, NAME_START, &fields);
    unsigned start_fraction;
    unsigned seconds;
    unsigned fraction;
    if (!rest || fields.tm_year < 70 || fields.tm_year > 300 ||
        sscanf(rest, "%9uZ-%9u.%9us", &start_fraction, &seconds, &fraction) != 3 ||
        seconds >= SECOND)
        return false;
    time->start = timegm(&fields) * SECOND + start_fraction;
    time->end = time->start + seconds * SECOND + fraction;
    return strcmp(piece_name(*time).text, name) == 0;
}

static int compare_pieces(const void *left_pointer, const void *right_pointer)
{
    const struct piece *left = left_pointer;
    const struct piece *right = right_pointer;
    return COMPARE(left->time.start, right->time.start);
}

void piece_sort(piece_vector *pieces)
{
    vector_sort(pieces, compare_pieces);
}

int piece_list(int directory, piece_vector *pieces)
{
    DIR *listing = fdopendir(directory);
    if (!listing) {
        int result = -errno;
        close(directory);
        return result;
    }
    struct piece piece = {0};
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (piece_parse_name(entry->d_name, &piece.time))
            vector_push(pieces, piece);
    closedir(listing);
    piece_sort(pieces);
    return 0;
}

static int compare_totals(const void *left_pointer, const void *right_pointer)
{
    const struct process_total *left = left_pointer;
    const struct process_total *right = right_pointer;
    return COMPARE(right->value, left->value);
}

static void encode_summary(const struct profile *profile, byte_vector *bytes)
{
    size_t column = values_default_column(profile);
    AUTO_FREE int64_t *by_name = must_calloc(interner_count(&profile->strings), sizeof(*by_name));
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_label *process =
            profile_find_label(profile, profile_sample(profile, id)->labels, LABEL_PROCESS);
        value_add(&by_name[process ? process->text : 0], profile_values(profile, id)[column]);
    }
    AUTO_VECTOR VECTOR(struct process_total) totals = {0};
    for (uint32_t id = 1; id < interner_count(&profile->strings); id++)
        if (by_name[id])
            vector_push(&totals, {profile_string(profile, id), by_name[id]});
    vector_sort(&totals, compare_totals);
    totals.count = MIN(totals.count, PIECE_PROCESSES);

    int64_t total = values_total(profile, column);
    vector_append(bytes, &total, sizeof(total));
    vector_for_each(process, &totals) {
        vector_append(bytes, &process->value, sizeof(process->value));
        vector_append(bytes, process->name, strnlen(process->name, LONGEST_PROCESS_NAME));
        vector_push(bytes, '\0');
    }
}

int piece_encode(const struct profile *profile, byte_vector *bytes)
{
    AUTO_FREE char *plain = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&plain, &size);
    if (!stream)
        return -errno;
    const struct pprof_write_options options = {.timestamps = true, .gzip = true};
    int result = pprof_write(profile, &options, stream);
    if (fclose(stream) != 0 || result < 0)
        return result ?: -ENOMEM;

    AUTO_VECTOR byte_vector summary = {0};
    encode_summary(profile, &summary);
    const uint16_t extra[] = {SUBFIELD_HEADER_SIZE + summary.count, SUBFIELD_ID, summary.count};
    plain[GZIP_FLAGS_OFFSET] |= GZIP_HAS_EXTRA;
    bytes->count = 0;
    vector_append(bytes, plain, GZIP_FIXED_SIZE);
    vector_append(bytes, extra, sizeof(extra));
    vector_append(bytes, summary.items, summary.count);
    vector_append(bytes, plain + GZIP_FIXED_SIZE, size - GZIP_FIXED_SIZE);
    return 0;
}

bool piece_read_summary(struct span bytes, struct piece_summary *summary)
{
    struct cursor header = cursor_at(bytes, 0);
    if (cursor_unsigned(&header, GZIP_FLAGS_OFFSET) != GZIP_MAGIC ||
        cursor_u8(&header) != GZIP_HAS_EXTRA)
        return false;
    header = cursor_at(bytes, GZIP_FIXED_SIZE + sizeof(uint16_t));
    if (cursor_u16(&header) != SUBFIELD_ID)
        return false;
    uint16_t size = cursor_u16(&header);
    struct cursor field = cursor_at(cursor_bytes(&header, size), 0);
    *summary = (struct piece_summary){.total = (int64_t)cursor_u64(&field)};
    while (cursor_remaining(&field) && summary->count < PIECE_PROCESSES) {
        struct process_total *process = &summary->processes[summary->count++];
        process->value = (int64_t)cursor_u64(&field);
        process->name = cursor_string(&field);
    }
    return !field.failed;
}
