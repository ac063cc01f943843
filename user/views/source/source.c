#include "views/source/source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "views/source/provenance.h"

enum {
    LARGEST_SOURCE = 16 << 20,
    LARGEST_SUM = 256 << 20,
    MOST_COMPONENTS = 32,
};

struct source_file {
    byte_vector text;
    u32_vector line_starts;
};

struct sources {
    const struct profile *profile;
    bool recorded_here;
    text_vector directories; /* resolved, and ending in a slash */
    struct provenance provenance;
    struct code_finder code_finder;
    struct table files;
    size_t bytes_held;
};

struct sources *sources_create(const struct profile *profile, const struct source_options *options)
{
    struct sources *sources = must_calloc(1, sizeof(*sources));
    sources->profile = profile;
    sources->recorded_here = options->recorded_here;
    provenance_init(&sources->provenance, profile);
    sources->code_finder = (struct code_finder){profile, &sources->directories,
                                                .recorded_here = options->recorded_here};
    vector_for_each(list, &options->directories) {
        AUTO_FREE char *copy = must_strdup(*list);
        for (char *rest = copy; rest;) {
            const char *given = strsep(&rest, ":");
            AUTO_FREE char *real = realpath(given, NULL);
            if (real)
                vector_push(&sources->directories, must_format("%s%s", real, real[1] ? "/" : ""));
        }
    }
    return sources;
}

void sources_destroy(struct sources **pointer)
{
    struct sources *sources = TAKE(*pointer, NULL);
    if (!sources)
        return;
    table_for_each(entry, &sources->files) {
        struct source_file *file = entry->pointer;
        vector_deinit(&file->text);
        vector_deinit(&file->line_starts);
        free(file);
    }
    table_deinit(&sources->files);
    vector_for_each(directory, &sources->directories)
        free((char *)*directory);
    vector_deinit(&sources->directories);
    provenance_deinit(&sources->provenance);
    code_finder_deinit(&sources->code_finder);
    free(sources);
}

static bool has_source_extension(const char *path)
{
    static const char known[] =
        " c h cc cpp cxx c++ hh hpp hxx h++ tcc ipp inl inc cu cuh m mm s asm go rs zig d nim swift"
        " f f77 f90 f95 f03 f08 adb ads pas hs ml cr jl y yy l ll pyx pxd pxi ";
    const char *dot = strrchr(basename(path), '.');
    if (!dot || strchr(dot, ' '))
        return strstr(path, "/include/c++/"); /* the standard library's headers have none */
    AUTO_FREE char *word = must_format(" %s ", dot + 1);
    return strcasestr(known, word);
}

static bool read_source(struct source_file *file, const char *real_path)
{
    struct stat status;
    if (stat(real_path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > LARGEST_SOURCE)
        return false;
    AUTO_CLOSE int descriptor =
        open(real_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0 || file_read_all(descriptor, LARGEST_SOURCE, &file->text) < 0 ||
        memchr(file->text.items, '\0', file->text.count))
        return false;
    char *text = (char *)file->text.items;
    for (char *line = text; line < text + file->text.count;) {
        char *end = strchrnul(line, '\n');
        vector_push(&file->line_starts, line - text);
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        line = end + 1;
    }
    return true;
}

static bool read_inside(struct source_file *file, const char *directory, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real || !starts_with(real, directory))
        return false;
    /* Allowing a checkout or a home directory does not mean its .env or .ssh. */
    bool is_hidden = strstr(real + strlen(directory) - 1, "/.");
    return (!is_hidden || has_source_extension(real)) && read_source(file, real);
}

static bool read_tail(const struct sources *sources, struct source_file *file, const char *tail)
{
    vector_for_each(directory, &sources->directories) {
        AUTO_FREE char *path = must_format("%s%s", *directory, tail);
        if (read_inside(file, *directory, path))
            return true;
    }
    return false;
}

static bool read_in_place(struct sources *sources, struct source_file *file, uint32_t id)
{
    const char *path = profile_string(sources->profile, id);
    if (*path != '/')
        return false;
    vector_for_each(directory, &sources->directories)
        if (read_inside(file, *directory, path))
            return true;
    AUTO_FREE char *real = realpath(path, NULL);
    return real && has_source_extension(real) &&
           (sources->recorded_here || provenance_confirms(&sources->provenance, id)) &&
           read_source(file, real);
}

/* The longest tail wins. A bare name is the weakest evidence, so it comes after the path itself. */
static void find_source(struct sources *sources, struct source_file *file, uint32_t id)
{
    const char *tail = profile_string(sources->profile, id);
    for (int tried = 0; strchr(tail, '/') && tried < MOST_COMPONENTS; tried++) {
        if (*tail != '/' && read_tail(sources, file, tail))
            return;
        tail = strchr(tail, '/') + 1;
    }
    if (!read_in_place(sources, file, id))
        read_tail(sources, file, basename(tail));
}

static const struct source_file *get_source(struct sources *sources, uint32_t id)
{
    struct source_file *file = table_get_pointer(&sources->files, id);
    if (file)
        return file;
    file = must_calloc(1, sizeof(*file));
    table_insert(&sources->files, id)->pointer = file;
    if (id && sources->bytes_held < LARGEST_SUM)
        find_source(sources, file, id);
    sources->bytes_held += file->text.capacity + file->line_starts.capacity * sizeof(uint32_t);
    return file;
}

uint32_t sources_line_count(struct sources *sources, uint32_t file)
{
    return get_source(sources, file)->line_starts.count;
}

const char *sources_line(struct sources *sources, uint32_t file, uint32_t line)
{
    const struct source_file *source = get_source(sources, file);
    if (line == 0 || line > source->line_starts.count)
        return NULL;
    return (const char *)source->text.items + source->line_starts.items[line - 1];
}

const char *sources_line_at(struct sources *sources, const char *path, uint32_t line)
{
    uint32_t file;
    return interner_find(&sources->profile->strings, path, strlen(path), &file)
               ? sources_line(sources, file, line)
               : NULL;
}

int sources_read_code(struct sources *sources, const u32_vector *locations, enum code_detail detail,
                      struct machine_code *code, struct error *error)
{
    return code_finder_read(&sources->code_finder, locations, detail, code, error);
}
