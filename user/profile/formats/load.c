#include "profile/formats/load.h"

#include <errno.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/formats/folded_read.h"
#include "profile/formats/gzip.h"
#include "profile/formats/legacy.h"
#include "profile/formats/perf_script.h"
#include "profile/formats/pprof.h"

enum {
    SNIFFED_SIZE = 512
};

static const struct {
    const char *mark;
    int offset; /* or -1 for anywhere near the start */
    const char *description;
} other_formats[] = {
    {"\177ELF", 0, "an ELF file; to profile a program, use 'bpfprof -- PROGRAM'"},
    {"PERFILE2", 0, "a perf.data file; read it with 'perf script | bpfprof report -'"},
    {" trace", 7, "a Go execution trace; open it with 'go tool trace'"},
    {"goroutine ", 0, "a dump of goroutine stacks; fetch it with ?debug=1, or without ?debug="},
    {"FLR", 0, "a Java Flight Recorder file; convert it to pprof or folded stacks"},
    {"DTiJ", 0, "a jitdump file"},
    {"\x28\xb5\x2f\xfd", 0, "compressed with zstd; decompress it first"},
    {"\3757zXZ", 0, "compressed with xz; decompress it first"},
    {"BZh", 0, "compressed with bzip2; decompress it first"},
    {"\x1f\x8b", 0, "gzipped twice; decompress it once first"},
    {"\x1f\xef\xbf\xbd", 0, "a gzip file that was damaged by being saved as text"},
    {"PK\3\4", 0, "a zip archive; unpack it first"},
    {"ustar", 257, "a tar archive; unpack it first"},
    {"\x89PNG", 0, "a PNG image"},
    {"%PDF", 0, "a PDF document"},
    {"#!", 0, "a script; to profile a program, use 'bpfprof -- PROGRAM'"},
    {"<svg", -1, "an SVG image; give the profile that it was made from"},
    {"<!doctype html", -1, "an HTML page; a bpfprof page has a button that saves its pprof file"},
    {"<!DOCTYPE html", -1, "an HTML page; a bpfprof page has a button that saves its pprof file"},
    {"<html", -1, "an HTML page"},
    {"<?xml", 0, "an XML document"},
    {"\"traceEvents\"", -1, "a JSON trace; open it in Perfetto"},
    {"{", 0, "JSON"},
    {"[{", 0, "JSON"},
    {"[\n", 0, "JSON"},
};

static const char *identify(struct span bytes)
{
    struct span head = span_slice(bytes, 0, MIN(bytes.size, SNIFFED_SIZE));
    for (size_t i = 0; i < ARRAY_COUNT(other_formats); i++) {
        const char *mark = other_formats[i].mark;
        struct span place = other_formats[i].offset < 0
                                ? head
                                : span_slice(head, other_formats[i].offset, strlen(mark));
        if (place.size && memmem(place.data, place.size, mark, strlen(mark)))
            return other_formats[i].description;
    }
    return NULL;
}

static bool looks_like_text(struct span bytes)
{
    for (size_t i = 0; i < MIN(bytes.size, SNIFFED_SIZE); i++)
        if (bytes.data[i] < '\t' || bytes.data[i] == 0x10)
            return false;
    return true;
}

/* Whether it starts with a field that pprof's writers put first. */
static bool looks_like_pprof(struct span bytes)
{
    return bytes.data[0] && strchr("\x0a\x12\x1a\x22\x2a\x32\x48\x5a\x60", bytes.data[0]);
}

static int refuse(struct error *error, const char *description)
{
    return error_set(error, -ENOEXEC, "not a profile: it is %s", description);
}

/* Folded stacks come last, since a line of the other forms may end in a number too. */
static int parse_text(struct span bytes, struct profile *profile, struct error *error)
{
    AUTO_VECTOR byte_vector converted = {0};
    struct span text = text_as_utf8(bytes, &converted);
    if (!text.size || memchr(text.data, '\0', text.size))
        return -ENOEXEC;
    int result = legacy_text_read(text, profile, error);
    if (result == -ENOEXEC)
        result = perf_script_read(text, profile, error);
    return result == -ENOEXEC ? folded_read(text, profile, error) : result;
}

static int parse_plain(struct span bytes, struct profile *profile, struct error *error)
{
    if (!bytes.size)
        return refuse(error, "empty");
    struct error pprof_error = {""};
    if (!gzip_detect(bytes) && pprof_read(bytes, profile, &pprof_error) == 0)
        return 0;
    profile_deinit(profile);
    profile_init(profile);
    int result = legacy_cpu_read(bytes, profile, error);
    if (result != -ENOEXEC)
        return result;
    result = parse_text(bytes, profile, error);
    if (result == 0 || result == -EBADMSG || result == -E2BIG)
        return result;

    const char *description = identify(bytes);
    if (description)
        return refuse(error, description);
    bool is_text = looks_like_text(bytes);
    if (!is_text && looks_like_pprof(bytes))
        return error_set(error, -EBADMSG, "%s", pprof_error.message);
    if (result != -ENOEXEC)
        return result;
    return refuse(error, is_text ? "text, but has no folded stacks (\"root;...;leaf COUNT\")"
                                 : "binary data of an unknown kind");
}

int profile_parse(struct span bytes, struct profile *profile, struct error *error)
{
    if (!gzip_detect(bytes))
        return parse_plain(bytes, profile, error);
    AUTO_VECTOR byte_vector plain = {0};
    int result = gzip_read(bytes, profile_inflation_limit(bytes.size), &plain, error);
    return result < 0 ? result
                      : parse_plain((struct span){plain.items, plain.count}, profile, error);
}

static int load(const char *path, struct profile *profile, struct error *error)
{
    AUTO_VECTOR byte_vector contents = {0};
    int result = strcmp(path, "-") == 0 ? file_read_all(STDIN_FILENO, PROFILE_SIZE_LIMIT, &contents)
                                        : file_read_path(path, PROFILE_SIZE_LIMIT, &contents);
    struct span bytes = {contents.items, contents.count};
    if (result == -EFBIG && identify(bytes))
        return refuse(error, identify(bytes));
    if (result == -EFBIG)
        return error_set(error, result, "it is larger than the limit of %zu MiB",
                         PROFILE_SIZE_LIMIT >> 20);
    if (result < 0)
        return error_set(error, result, "%s", strerror(-result));
    return profile_parse(bytes, profile, error);
}

int profile_load(const char *path, struct profile *profile, struct error *error)
{
    struct error cause;
    int result = load(path, profile, &cause);
    if (result < 0)
        error_describe(error, "%s: %s", strcmp(path, "-") == 0 ? "standard input" : path,
                       cause.message);
    return result;
}
