#include <sys/param.h>

#include "compare/show.h"
#include "views/json.h"

enum {
    SCHEMA_VERSION = 1
};

static void write_change(struct json *json, const char *key, struct change change)
{
    json_begin_object(json, key);
    json_number(json, "before", change.before);
    json_number(json, "after", change.after);
    json_number(json, "change", change_size(change));
    json_number(json, "noise", change.noise);
    json_boolean(json, "within_noise", change_is_noise(change));
    json_end_object(json);
}

static void write_runs(struct json *json, const struct runs *runs)
{
    json_begin_array(json, "runs");
    vector_for_each(run, &runs->items) {
        json_begin_object(json, NULL);
        json_string(json, "side", run->side == BEFORE ? "before" : "after");
        json_string(json, "path", run->path);
        json_integer(json, "total", values_total(&run->profile, runs->column));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_function(struct json *json, const struct comparison_report *report,
                           const struct function_change *row)
{
    const struct comparison *comparison = report->comparison;
    const char *binary = frames_function(&comparison->frames, row->function)->binary;
    json_begin_object(json, NULL);
    json_string(json, "name", frames_name(&comparison->frames, row->function));
    json_string(json, "binary", *binary ? binary : NULL);
    write_change(json, "own", row->own);
    write_change(json, "total", row->total);
    json_boolean(json, "failed",
                 report->has_limit &&
                     comparison_exceeds(comparison, function_rise(row), report->limit));
    json_end_object(json);
}

int comparison_write_json(const struct comparison_report *report, unsigned rows, FILE *stream)
{
    const struct comparison *comparison = report->comparison;
    const struct profile *all = &comparison->all;
    struct json json = {.stream = stream};
    json_begin_object(&json, NULL);
    json_integer(&json, "version", SCHEMA_VERSION);
    json_string(&json, "sample_type", values_type(all, 0));
    json_string(&json, "unit", profile_string(all, all->sample_types.items[0].unit));
    json_boolean(&json, "normalized", comparison->runs->is_normalized);
    json_number(&json, "fail_above", report->has_limit ? report->limit : __builtin_nan(""));
    json_boolean(&json, "failed",
                 report->has_limit && comparison_has_regression(comparison, report->limit));
    write_change(&json, "total", comparison->total);

    CLEANUP(interner_deinit) struct interner notes = {0};
    comparison_notes(comparison, &notes);
    json_begin_array(&json, "comments");
    for (uint32_t id = 0; id < interner_count(&notes); id++)
        json_string(&json, NULL, interner_data(&notes, id));
    json_end_array(&json);
    write_runs(&json, comparison->runs);
    json_begin_array(&json, "functions");
    AUTO_VECTOR function_change_vector functions = comparison_rows(comparison, report->order);
    for (size_t i = 0; i < MIN(functions.count, rows ?: SIZE_MAX); i++)
        write_function(&json, report, &functions.items[i]);
    json_end_array(&json);
    json_end_object(&json);
    return 0;
}
