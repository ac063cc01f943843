/* What -o and its companions ask for, and writing it. `record`, `report` and `top` share this. */
#pragma once

#include "cli/options.h"
#include "profile/profile.h"
#include "views/source/source.h"
#include "views/tables/choice.h"
#include "views/view.h"

enum output_format {
    OUTPUT_BY_NAME,
    OUTPUT_PPROF,
    OUTPUT_FOLDED,
    OUTPUT_TEXT,
    OUTPUT_HTML,
    OUTPUT_SVG,
    OUTPUT_TRACE,
    OUTPUT_JSON,
    OUTPUT_DOT,
    OUTPUT_GRAPH,
    OUTPUT_LLVM_SAMPLE,
};

struct outputs {
    text_vector paths;
    enum output_format format;
    enum output_format stdout_format; /* for "-", which has no extension */
    bool timestamps;
    bool has_group_by;
    VECTOR(char *) group_by;    /* label keys */
    struct table_choice tables; /* but for the keys, which are in `group_by` */
    enum view_grain grain;
    const char *list;
    const char *disassemble;
    const char *sample_type; /* as the user named it, or NULL; it must be the profile's default */
    struct source_options sources;
    const struct comparison_report *comparison; /* replaces the usual tables, if it is not NULL */
};

/* For a recording: with no -o it is written to cpu.pb.gz, and "-" gets pprof. */
void outputs_init_for_recording(struct outputs *outputs);
/* For `report`: with no -o, text goes to standard output. */
void outputs_init_for_report(struct outputs *outputs);
void outputs_deinit(struct outputs *outputs);

struct option_group outputs_option_group(struct outputs *outputs);

/*
 * Call it after parsing and before any work. Fills in the default path, and makes sure that each
 * output can be written. Returns 0, or the exit status after printing the cause.
 */
int outputs_check(struct outputs *outputs, const char *command);

/* Whether any output shows or stores when each sample was taken. */
bool outputs_need_time(const struct outputs *outputs);

enum output_format outputs_format(const struct outputs *outputs, const char *path);

/*
 * Tries every output, and prints the cause of each failure. `base` may be NULL.
 * Returns 0 or EXIT_FAILED.
 */
int outputs_write(const struct outputs *outputs, const struct profile *profile,
                  const struct profile *base);
