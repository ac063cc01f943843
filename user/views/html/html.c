#include "views/html/html.h"

#include <errno.h>

#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "views/frames.h"
#include "views/html/functions.h"
#include "views/html/instructions.h"
#include "views/html/page_assets.h"
#include "views/json.h"
#include "views/view.h"

enum {
    CONTEXT_LINES = 3, /* as in page/tables/details.js */
    LONGEST_SOURCE_LINE = 400,
};

/* A stream into memory. `bytes` and `size` are valid after buffer_finish. */
struct buffer {
    FILE *stream;
    char *bytes;
    size_t size;
};

static int buffer_init(struct buffer *buffer)
{
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    return buffer->stream ? 0 : -ENOMEM;
}

static int buffer_finish(struct buffer *buffer)
{
    return fflush(buffer->stream) || ferror(buffer->stream) ? -ENOMEM : 0;
}

static void buffer_deinit(struct buffer *buffer)
{
    close_stream(&buffer->stream);
    free(buffer->bytes);
}

struct source_place {
    uint32_t file;
    uint32_t line;
};
typedef VECTOR(struct source_place) source_places;

static int compare_places(const void *left_pointer, const void *right_pointer)
{
    const struct source_place *left = left_pointer;
    const struct source_place *right = right_pointer;
    return COMPARE(left->file, right->file) ?: COMPARE(left->line, right->line);
}

/* The page may be sent on, so it gets only the lines that it can show. Some come twice. */
static void find_shown_lines(const struct frames *frames, struct sources *sources,
                             source_places *places)
{
    vector_for_each(frame, &frames->of_locations) {
        uint32_t count = frame->line ? sources_line_count(sources, frame->file) : 0;
        if (!count || frame->line > count)
            continue;
        uint32_t first = frame->line > CONTEXT_LINES ? frame->line - CONTEXT_LINES : 1;
        if (frame->start_line && frame->start_line <= frame->line) {
            vector_push(places, (struct source_place){frame->file, frame->start_line});
            first = first > frame->start_line ? first : frame->start_line;
        }
        for (uint32_t line = first; line <= frame->line + CONTEXT_LINES && line <= count; line++)
            vector_push(places, (struct source_place){frame->file, line});
    }
    vector_sort(places, compare_places);
}

static void write_sources(const struct frames *frames, struct sources *sources, FILE *json)
{
    AUTO_VECTOR source_places places = {0};
    find_shown_lines(frames, sources, &places);
    const struct source_place *previous = NULL;
    vector_for_each(place, &places) {
        if (previous && compare_places(previous, place) == 0)
            continue;
        char text[LONGEST_SOURCE_LINE + 1];
        snprintf(text, sizeof(text), "%s", sources_line(sources, place->file, place->line) ?: "");
        fprintf(json, "%s[%u,%u,", previous ? "," : "", place->file, place->line);
        json_write_string(json, text);
        fputc(']', json);
        previous = place;
    }
}

/* The Naming of page/data/pprof.js. */
static void write_naming(const struct page_functions *functions, const struct profile *profile,
                         struct sources *sources, FILE *json)
{
    fputs("{\"locations\":[", json);
    page_functions_write_locations(functions, profile, json);
    fputs("],\"sources\":[", json);
    if (sources && functions->base) {
        CLEANUP(frames_deinit) struct frames frames;
        frames_init(&frames, profile);
        write_sources(&frames, sources, json);
    } else if (sources) {
        write_sources(&functions->frames, sources, json);
    }
    fputs("],\"routines\":[", json);
    /* Two builds have no instructions in common to compare. */
    if (sources && !functions->base)
        html_write_routines(profile, sources, json);
    fputs("]}", json);
}

/* The Contents of page/data/load.js. */
static void write_contents(const struct profile *profile, const struct profile *base,
                           const struct html_options *options, FILE *json)
{
    fputs("{\"titles\":[", json);
    for (size_t column = 0; column < profile->sample_types.count; column++) {
        AUTO_FREE char *title = view_title(&(struct view){.profile = profile, .column = column});
        fputs(column ? "," : "", json);
        json_write_string(json, options->title ?: title);
    }
    CLEANUP(page_functions_deinit) struct page_functions functions;
    page_functions_init(&functions, profile, base);
    fputs("],\"functions\":[", json);
    page_functions_write(&functions, json);
    fputs("],\"profiles\":[", json);
    write_naming(&functions, profile, options->sources, json);
    if (base) {
        fputc(',', json);
        write_naming(&functions, base, NULL, json);
    }
    fputs("]}", json);
}

static int compress_contents(const struct profile *profile, const struct profile *base,
                             const struct html_options *options, struct buffer *compressed)
{
    CLEANUP(buffer_deinit) struct buffer json = {0};
    CLEANUP(gzip_writer_deinit) struct gzip_writer gzip = {0};
    if (buffer_init(&json) < 0 || buffer_init(compressed) < 0)
        return -ENOMEM;
    int result = gzip_writer_init(&gzip, compressed->stream, Z_DEFAULT_COMPRESSION);
    if (result < 0)
        return result;
    write_contents(profile, base, options, json.stream);
    result = buffer_finish(&json);
    if (result < 0)
        return result;
    gzip_write(&gzip, (struct span){(const uint8_t *)json.bytes, json.size}, true);
    return buffer_finish(compressed);
}

static int compress_profile(const struct profile *profile, struct buffer *compressed)
{
    /* Sorted stacks make the page smaller, and it reads and walks them faster. */
    const struct pprof_write_options options = {.timestamps = true, .gzip = true, .sorted = true};
    int result = buffer_init(compressed);
    if (result == 0)
        result = pprof_write(profile, &options, compressed->stream);
    return result < 0 ? result : buffer_finish(compressed);
}

int html_write(const struct profile *profile, const struct profile *base,
               const struct html_options *options, FILE *stream)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    CLEANUP(buffer_deinit) struct buffer profile_file = {0};
    CLEANUP(buffer_deinit) struct buffer base_file = {0};
    int result = compress_contents(profile, base, options, &contents);
    if (result == 0)
        result = compress_profile(profile, &profile_file);
    if (result == 0 && base)
        result = compress_profile(base, &base_file);
    if (result < 0)
        return result;

    assets_begin_page(page_assets, stream);
    assets_write_data("contents", contents.bytes, contents.size, stream);
    assets_write_data("profile", profile_file.bytes, profile_file.size, stream);
    if (base)
        assets_write_data("base", base_file.bytes, base_file.size, stream);
    assets_end_page(stream);
    return ferror(stream) ? -EIO : 0;
}
