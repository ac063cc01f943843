#include "views/tables/json_tables.h"

#include <sys/param.h>

#include "profile/collector_log.h"
#include "profile/labels.h"
#include "views/json.h"
#include "views/tables/call_tree.h"
#include "views/tables/wait_sites.h"
#include "views/tables/waits.h"

enum {
    SCHEMA_VERSION = 1
};

struct writer {
    struct json json;
    const struct table_choice *choice;
    const struct profile *profile;
    struct totals totals;
};

static size_t row_count(const struct writer *writer, size_t available)
{
    return MIN(available, writer->choice->rows ?: SIZE_MAX);
}

static void write_weight(struct writer *writer, const char *key, struct weight weight)
{
    json_integer(&writer->json, key, weight.value);
    if (!writer->totals.view.has_base)
        return;
    AUTO_FREE char *base_key = must_format("base_%s", key);
    json_integer(&writer->json, base_key, weight.base);
}

static void write_known_text(struct writer *writer, const char *key, const char *text)
{
    json_string(&writer->json, key, text && *text ? text : NULL);
}

static void write_known_number(struct writer *writer, const char *key, int64_t number)
{
    if (number > 0)
        json_integer(&writer->json, key, number);
    else
        json_string(&writer->json, key, NULL);
}

static void write_place(struct writer *writer, uint32_t file, uint32_t line)
{
    write_known_text(writer, "file", profile_string(writer->profile, file));
    write_known_number(writer, "line", line);
}

static void write_name(struct writer *writer, uint32_t function)
{
    const struct frames *frames = &writer->totals.frames;
    json_integer(&writer->json, "id", function);
    json_string(&writer->json, "name", frames_name(frames, function));
    write_known_text(writer, "binary", frames_function(frames, function)->binary);
}

static void write_header(struct writer *writer)
{
    struct json *json = &writer->json;
    const struct profile *profile = writer->profile;
    const struct view *view = &writer->totals.view;
    AUTO_FREE char *title = view_title(view);
    json_integer(json, "version", SCHEMA_VERSION);
    json_string(json, "title", title);
    json_string(json, "sample_type", values_type(profile, view->column));
    json_string(json, "unit",
                profile_string(profile, profile->sample_types.items[view->column].unit));
    write_known_number(writer, "time_ns", profile->time);
    write_known_number(writer, "duration_ns", profile->duration);
    write_weight(writer, "total", writer->totals.sum);
    write_weight(writer, "incomplete", writer->totals.incomplete);
    json_string(json, "by", view_grain_name(view->grain));
    json_begin_array(json, "comments");
    vector_for_each(comment, &profile->comments)
        if (!collector_log_is(profile_string(profile, *comment)))
            json_string(json, NULL, profile_string(profile, *comment));
    json_end_array(json);
}

static void write_groups(struct writer *writer, const char *table, const char *const *keys,
                         size_t key_count)
{
    struct json *json = &writer->json;
    AUTO_VECTOR label_total_vector rows = {0};
    totals_of_groups(&writer->totals.view, keys, key_count, &rows);
    json_begin_array(json, table);
    bool has_labels = rows.count > 1 || (rows.count && rows.items[0].has_labels);
    for (size_t i = 0; has_labels && i < row_count(writer, rows.count); i++) {
        json_begin_object(json, NULL);
        json_begin_object(json, "labels");
        for (const char *const *key = keys; key < keys + key_count; key++)
            json_string(json, *key,
                        label_to_group_by(writer->profile, rows.items[i].labels, *key,
                                          &(struct label_buffer){0}));
        json_end_object(json);
        json_integer(json, "processes", rows.items[i].process_count);
        write_weight(writer, "total", rows.items[i].weight);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_wait_lengths(struct writer *writer)
{
    struct json *json = &writer->json;
    struct wait_histogram histogram = waits_by_length(&writer->totals.view);
    json_begin_array(json, "wait_lengths");
    for (int bucket = histogram.first; bucket <= histogram.last; bucket++) {
        json_begin_object(json, NULL);
        json_integer(json, "from_ns", 1LL << bucket);
        if (histogram.has_waits)
            json_integer(json, "waits", histogram.waits[bucket]);
        write_weight(writer, "total", histogram.weights[bucket]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_wait_story(struct writer *writer, struct wait_story story)
{
    struct json *json = &writer->json;
    const struct frames *frames = &writer->totals.frames;
    json_begin_array(json, "callers");
    for (size_t i = 0; i < story.callers.count; i++)
        json_string(json, NULL, frames_name(frames, story.callers.functions[i]));
    json_end_array(json);
    json_string(json, "wait_object",
                story.object.text ? profile_string(writer->profile, story.object.text) : NULL);
    json_string(json, "waker",
                story.waker.text ? profile_string(writer->profile, story.waker.text) : NULL);
    json_string(json, "waker_function",
                story.has_waker_site ? frames_name(frames, story.waker_site.caller) : NULL);
}

static void write_wait_sites(struct writer *writer)
{
    struct json *json = &writer->json;
    CLEANUP(wait_sites_deinit) struct wait_sites sites;
    wait_sites_init(&sites, &writer->totals.view, &writer->totals.frames);
    json_begin_array(json, "wait_sites");
    for (size_t i = 0; i < row_count(writer, sites.rows.count); i++) {
        const struct wait_site_total *row = &sites.rows.items[i];
        const struct wait_site *site = &row->site;
        json_begin_object(json, NULL);
        write_name(writer, site->caller);
        write_place(writer, site->file, site->line);
        json_string(json, "callee", frames_name(&writer->totals.frames, site->callee));
        json_string(json, "wait", profile_string(writer->profile, row->reason));
        write_wait_story(writer, wait_sites_story(&sites, row));
        write_weight(writer, "total", row->weight);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_functions(struct writer *writer)
{
    struct json *json = &writer->json;
    const total_vector *rows = &writer->totals.functions;
    json_begin_array(json, "functions");
    for (size_t i = 0; i < row_count(writer, rows->count); i++) {
        const struct total *row = &rows->items[i];
        const struct shown_function *shown = frames_function(&writer->totals.frames, row->function);
        json_begin_object(json, NULL);
        write_name(writer, row->function);
        json_string(json, "kind", frame_kind_name(shown->kind));
        write_place(writer, shown->file, shown->line);
        write_weight(writer, "own", row->own);
        write_weight(writer, "total", row->total);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_lines(struct writer *writer)
{
    struct json *json = &writer->json;
    AUTO_VECTOR total_vector rows = {0};
    if (writer->totals.view.grain == BY_FUNCTION)
        totals_of_lines(&writer->totals, &rows);
    if (writer->choice->sorts_by_total)
        totals_sort_by_total(&rows);
    json_begin_array(json, "lines");
    for (size_t i = 0; i < row_count(writer, rows.count); i++) {
        json_begin_object(json, NULL);
        write_name(writer, rows.items[i].function);
        write_place(writer, rows.items[i].file, rows.items[i].line);
        write_weight(writer, "own", rows.items[i].own);
        write_weight(writer, "total", rows.items[i].total);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_neighbors(struct writer *writer, const char *key, const total_vector *rows)
{
    json_begin_array(&writer->json, key);
    for (size_t i = 0; i < row_count(writer, rows->count); i++) {
        json_begin_object(&writer->json, NULL);
        write_name(writer, rows->items[i].function);
        write_weight(writer, "total", rows->items[i].total);
        json_end_object(&writer->json);
    }
    json_end_array(&writer->json);
}

static void write_calls(struct writer *writer)
{
    struct json *json = &writer->json;
    AUTO_VECTOR total_vector matches = {0};
    AUTO_VECTOR total_vector callers = {0};
    AUTO_VECTOR total_vector callees = {0};
    totals_matching(&writer->totals, writer->choice->callers, &matches);
    json_begin_array(json, "calls");
    for (size_t i = 0; i < row_count(writer, matches.count); i++) {
        totals_of_neighbors(&writer->totals, matches.items[i].function, &callers, &callees);
        json_begin_object(json, NULL);
        write_name(writer, matches.items[i].function);
        write_weight(writer, "own", matches.items[i].own);
        write_weight(writer, "total", matches.items[i].total);
        write_neighbors(writer, "callers", &callers);
        write_neighbors(writer, "callees", &callees);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_tree(struct writer *writer)
{
    struct json *json = &writer->json;
    AUTO_VECTOR call_tree tree = {0};
    call_tree_for_report(&writer->totals, writer->choice, &tree);
    json_begin_array(json, "tree");
    for (size_t i = 1; i < tree.count; i++) {
        json_begin_object(json, NULL);
        json_integer(json, "depth", tree.items[i].depth - 1);
        write_name(writer, tree.items[i].function);
        write_weight(writer, "own", tree.items[i].own);
        write_weight(writer, "total", tree.items[i].total);
        json_end_object(json);
    }
    json_end_array(json);
}

int json_tables_write(const struct view *view, const struct table_choice *choice, FILE *stream)
{
    struct writer writer = {.json.stream = stream, .choice = choice, .profile = view->profile};
    totals_init(&writer.totals, *view);
    if (choice->sorts_by_total)
        totals_sort_by_total(&writer.totals.functions);
    json_begin_object(&writer.json, NULL);
    write_header(&writer);
    write_groups(&writer, "services", (const char *[]){LABEL_SERVICE}, 1);
    if (choice->group_key_count)
        write_groups(&writer, "groups", choice->group_keys, choice->group_key_count);
    write_groups(&writer, "states", (const char *[]){LABEL_STATE, LABEL_WAIT}, 2);
    write_wait_lengths(&writer);
    write_wait_sites(&writer);
    write_functions(&writer);
    write_lines(&writer);
    if (choice->callers)
        write_calls(&writer);
    if (choice->has_tree)
        write_tree(&writer);
    json_end_object(&writer.json);
    totals_deinit(&writer.totals);
    return 0;
}
