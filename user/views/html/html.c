#include "views/html/html.h"

#include <errno.h>

#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "views/frames.h"
#include "views/html/instructions.h"
#include "views/html/page_assets.h"
#include "views/json.h"
#include "views/view.h"

enum {
    CONTEXT_LINES = 3, /* as in page/details.js */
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

static void write_functions(const struct frames *frames, FILE *json)
{
    for (uint32_t id = 0; id < frames_function_count(frames); id++) {
        fputs(id ? "," : "", json);
        json_write_string(json, frames_name(frames, id));
    }
}

static void write_locations(const struct frames *frames, FILE *json)
{
    const size_t *starts = frames->location_starts.items;
    for (size_t id = 0; id + 1 < frames->location_starts.count; id++) {
        const struct shown_frame *frame = frames->of_locations.items + starts[id];
        const struct shown_frame *physical = frames->of_locations.items + starts[id + 1] - 1;
        fprintf(json, "%s[\"%s\",\"%s\",", id ? "," : "", frame_kind_name(physical->kind),
                frame_tier(physical->binary).text);
        json_write_string(json, physical->binary);
        for (; frame <= physical; frame++)
            fprintf(json, ",[%u,%u,%u,%u]", frame->function, frame->file, frame->line,
                    frame->start_line);
        fputc(']', json);
    }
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

/* The Naming of page/pprof.js. */
static void write_naming(const struct profile *profile, struct sources *sources, bool has_code,
                         FILE *json)
{
    CLEANUP(frames_deinit) struct frames frames;
    frames_init(&frames, profile);
    fputs("{\"functions\":[", json);
    write_functions(&frames, json);
    fputs("],\"locations\":[", json);
    write_locations(&frames, json);
    fputs("],\"sources\":[", json);
    if (sources)
        write_sources(&frames, sources, json);
    fputs("],\"routines\":[", json);
    if (sources && has_code)
        html_write_routines(profile, sources, json);
    fputs("]}", json);
}

/* The Contents of page/load.js. */
static void write_contents(const struct profile *profile, const struct profile *base,
                           const struct html_options *options, FILE *json)
{
    fputs("{\"titles\":[", json);
    for (size_t column = 0; column < profile->sample_types.count; column++) {
        AUTO_FREE char *title = view_title(&(struct view){.profile = profile, .column = column});
        fputs(column ? "," : "", json);
        json_write_string(json, options->title ?: title);
    }
    fputs("],\"profiles\":[", json);
    /* Two builds have no instructions in common to compare. */
    write_naming(profile, options->sources, !base, json);
    if (base) {
        fputc(',', json);
        write_naming(base, NULL, false, json);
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
