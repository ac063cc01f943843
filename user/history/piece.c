#include "history/piece.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "profile/formats/pprof.h"
#include "profile/labels.h"
#include "profile/values.h"

#define NAME_START "bpfprof-%Y%m%dT%H%M%S."
/* Version 2 keeps the first subfield as it was, so the first release still reads its files. */
#define SUBFIELD_VERSION_1 ('b' | 'p' << 8)
#define SUBFIELD_VERSION_2 ('b' | '2' << 8)

/* RFC 1952 */
enum {
    GZIP_MAGIC = 0x088b1f,
    GZIP_FLAGS_OFFSET = 3,
    GZIP_HAS_EXTRA = 4,
    GZIP_FIXED_SIZE = 10,
};

enum {
    LONGEST_WORD = 31, /* a process's name, or a sample type's */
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

struct piece_name piece_path(const struct piece *piece)
{
    struct piece_name path;
    snprintf(path.text, sizeof(path.text), "%s%.68s", piece->is_summary ? SUMMARIES_FOLDER "/" : "",
             piece_name(piece->time).text);
    return path;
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

int piece_list(int directory, bool are_summaries, piece_vector *pieces)
{
    DIR *listing = fdopendir(directory);
    if (!listing) {
        int result = -errno;
        close(directory);
        return result;
    }
    struct piece piece = {.is_summary = are_summaries};
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (piece_parse_name(entry->d_name, &piece.time))
            vector_push(pieces, piece);
    closedir(listing);
    piece_sort(pieces);
    return 0;
}

static int compare_totals(const void *left_pointer, const void *right_pointer)
{
    const struct named_total *left = left_pointer;
    const struct named_total *right = right_pointer;
    return COMPARE(right->value, left->value);
}

static uint32_t process_of(const struct profile *profile, uint32_t labels)
{
    return label_string(profile, labels, LABEL_PROCESS);
}

uint32_t piece_service_of(const struct profile *profile, uint32_t labels)
{
    const struct profile_label *service = profile_find_label(profile, labels, LABEL_SERVICE);
    return service ? service->text : process_of(profile, labels);
}

/* Cuts a long text between characters. */
static void encode_text(const char *text, size_t longest, byte_vector *bytes)
{
    size_t length = strnlen(text, longest);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    vector_append(bytes, text, length);
    vector_push(bytes, '\0');
}

static void encode_busiest(const struct profile *profile,
                           uint32_t (*name_of)(const struct profile *profile, uint32_t labels),
                           size_t longest_name, byte_vector *bytes)
{
    size_t column = values_default_column(profile);
    AUTO_FREE int64_t *by_name = must_calloc(interner_count(&profile->strings), sizeof(*by_name));
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        value_add(&by_name[name_of(profile, profile_sample(profile, id)->labels)],
                  profile_values(profile, id)[column]);
    AUTO_VECTOR VECTOR(struct named_total) totals = {0};
    for (uint32_t id = 1; id < interner_count(&profile->strings); id++)
        if (by_name[id])
            vector_push(&totals, {profile_string(profile, id), by_name[id]});
    vector_sort(&totals, compare_totals);
    totals.count = MIN(totals.count, PIECE_BUSIEST);
    vector_for_each(total, &totals) {
        vector_append(bytes, &total->value, sizeof(total->value));
        encode_text(total->name, longest_name, bytes);
    }
}

static void append_sized(byte_vector *bytes, const byte_vector *contents)
{
    vector_append(bytes, &(uint16_t){contents->count}, sizeof(uint16_t));
    vector_append(bytes, contents->items, contents->count);
}

static void encode_extra_field(const struct profile *profile, enum exactness exactness,
                               byte_vector *extra)
{
    size_t column = values_default_column(profile);
    AUTO_VECTOR byte_vector subfield = {0};
    vector_append(&subfield, &(int64_t){values_total(profile, column)}, sizeof(int64_t));
    encode_busiest(profile, process_of, LONGEST_WORD, &subfield);
    vector_append(extra, &(uint16_t){SUBFIELD_VERSION_1}, sizeof(uint16_t));
    append_sized(extra, &subfield);

    subfield.count = 0;
    vector_push(&subfield, exactness);
    encode_text(values_type(profile, column), LONGEST_WORD, &subfield);
    if (labels_have_key(profile, LABEL_SERVICE))
        encode_busiest(profile, piece_service_of, PIECE_LONGEST_SERVICE, &subfield);
    vector_append(extra, &(uint16_t){SUBFIELD_VERSION_2}, sizeof(uint16_t));
    append_sized(extra, &subfield);
}

int piece_encode_summary(const struct profile *profile, enum exactness exactness,
                         byte_vector *bytes)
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

    AUTO_VECTOR byte_vector extra = {0};
    encode_extra_field(profile, exactness, &extra);
    plain[GZIP_FLAGS_OFFSET] |= GZIP_HAS_EXTRA;
    bytes->count = 0;
    vector_append(bytes, plain, GZIP_FIXED_SIZE);
    append_sized(bytes, &extra);
    vector_append(bytes, plain + GZIP_FIXED_SIZE, size - GZIP_FIXED_SIZE);
    return 0;
}

int piece_encode(const struct profile *profile, byte_vector *bytes)
{
    return piece_encode_summary(profile, EXACT_STACKS, bytes);
}

static struct cursor read_sized(struct cursor *cursor)
{
    uint16_t size = cursor_u16(cursor);
    return cursor_at(cursor_bytes(cursor, size), 0);
}

static bool read_busiest(struct cursor *subfield, struct named_totals *totals)
{
    while (cursor_remaining(subfield) && totals->count < PIECE_BUSIEST) {
        struct named_total *total = &totals->items[totals->count++];
        total->value = (int64_t)cursor_u64(subfield);
        total->name = cursor_string(subfield);
    }
    return !subfield->failed;
}

bool piece_read_header(struct span bytes, struct piece_header *header)
{
    struct cursor gzip = cursor_at(bytes, 0);
    if (cursor_unsigned(&gzip, GZIP_FLAGS_OFFSET) != GZIP_MAGIC ||
        cursor_u8(&gzip) != GZIP_HAS_EXTRA)
        return false;
    gzip = cursor_at(bytes, GZIP_FIXED_SIZE);
    struct cursor extra = read_sized(&gzip);
    if (cursor_u16(&extra) != SUBFIELD_VERSION_1)
        return false;
    struct cursor subfield = read_sized(&extra);
    *header = (struct piece_header){.total = (int64_t)cursor_u64(&subfield)};
    if (!read_busiest(&subfield, &header->processes))
        return false;
    if (cursor_u16(&extra) != SUBFIELD_VERSION_2)
        return true;
    subfield = read_sized(&extra);
    uint8_t exactness = cursor_u8(&subfield);
    header->exactness = MIN(exactness, EXACT_TOTAL);
    header->sample_type = cursor_string(&subfield);
    return read_busiest(&subfield, &header->services);
}
