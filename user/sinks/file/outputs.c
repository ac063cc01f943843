#include "sinks/file/outputs.h"

#include <errno.h>
#include <strings.h>

#include "base/text.h"
#include "cli/commands.h"
#include "sinks/file/output_file.h"
#include "views/graph/graphviz.h"

static const struct {
    const char *name;
    const char *default_path; /* of a recording */
    const char *extensions[4];
} formats[] = {
    [OUTPUT_PPROF] = {"pprof", "cpu.pb.gz", {".gz", ".pb", ".pprof", ".prof"}},
    [OUTPUT_FOLDED] = {"folded", "cpu.folded", {".folded", ".collapsed"}},
    [OUTPUT_TEXT] = {"text", "cpu.txt", {".txt"}},
    [OUTPUT_HTML] = {"html", "cpu.html", {".html", ".htm"}},
    [OUTPUT_SVG] = {"svg", "cpu.svg", {".svg"}},
    [OUTPUT_TRACE] = {"trace", "cpu.json", {".json"}},
    [OUTPUT_JSON] = {"json", "cpu.tables.json", {0}},
    [OUTPUT_DOT] = {"dot", "cpu.dot", {".dot", ".gv"}},
    [OUTPUT_GRAPH] = {"graph", "cpu.graph.svg", {0}},
    [OUTPUT_LLVM_SAMPLE] = {"llvm-sample", "cpu.llvm", {0}},
};

static enum output_format format_of_extension(const char *extension)
{
    for (size_t format = OUTPUT_PPROF; format < ARRAY_COUNT(formats); format++)
        for (size_t i = 0; i < ARRAY_COUNT(formats[format].extensions); i++)
            if (formats[format].extensions[i] &&
                strcasecmp(extension, formats[format].extensions[i]) == 0)
                return format;
    return OUTPUT_BY_NAME;
}

static int set_format(void *field, const char *argument, struct error *error)
{
    AUTO_FREE char *extension = must_format(".%s", argument);
    enum output_format found = format_of_extension(extension);
    for (size_t format = OUTPUT_PPROF; format < ARRAY_COUNT(formats); format++)
        if (strcasecmp(argument, formats[format].name) == 0)
            found = format;
    if (found == OUTPUT_BY_NAME)
        return error_set(
            error, -EINVAL,
            "expected pprof, folded, text, html, svg, trace, json, dot, graph or llvm-sample");
    *(enum output_format *)field = found;
    return 0;
}

#define GROUP_KEYS                                                                              \
    "service, process, thread, user, unit, cgroup, container, container_name, pod, namespace, " \
    "cmdline, pid, tid, state, wait and label:KEY"

static const char *group_key(const char *word)
{
    static const char *const keys[] = {LABEL_SERVICE,      LABEL_USER,
                                       LABEL_SYSTEMD_UNIT, LABEL_POD,
                                       LABEL_NAMESPACE,    LABEL_PROCESS,
                                       LABEL_THREAD,       LABEL_CGROUP,
                                       LABEL_CONTAINER,    LABEL_PID,
                                       LABEL_TID,          LABEL_STATE,
                                       LABEL_WAIT,         LABEL_CONTAINER_NAME,
                                       LABEL_COMMAND_LINE, LABEL_WAIT_OBJECT,
                                       LABEL_WAKER};
    static const char prefix[] = "label:";
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (strcmp(word, keys[i]) == 0)
            return word;
    bool names_label = starts_with(word, prefix) && word[strlen(prefix)];
    return names_label ? word + strlen(prefix) : NULL;
}

static int add_groups(void *field, const char *argument, struct error *error)
{
    struct outputs *outputs = field;
    outputs->has_group_by = true;
    if (strcmp(argument, "none") == 0)
        return 0;
    AUTO_FREE char *words = must_strdup(argument);
    for (char *rest = words; rest;) {
        const char *key = group_key(strsep(&rest, ","));
        if (!key)
            return error_set(error, -EINVAL, "expected a list of " GROUP_KEYS ", or none");
        vector_push(&outputs->group_by, must_strdup(key));
    }
    return 0;
}

static int set_order(void *field, const char *argument, struct error *error)
{
    bool is_total = strcmp(argument, "total") == 0;
    if (!is_total && strcmp(argument, "own") != 0)
        return error_set(error, -EINVAL, "expected own or total");
    *(bool *)field = is_total;
    return 0;
}

static int set_grain(void *field, const char *argument, struct error *error)
{
    for (enum view_grain grain = 0; grain < GRAIN_COUNT; grain++) {
        if (strcmp(argument, view_grain_name(grain)) == 0) {
            *(enum view_grain *)field = grain;
            return 0;
        }
    }
    return error_set(error, -EINVAL, "expected function, line, file or binary");
}

struct option_group outputs_option_group(struct outputs *outputs)
{
    static const struct option_spec specs[] = {
        {"output", 'o', "FILE",
         "write FILE; may be repeated. The extension chooses the format: .pb.gz (pprof), .html, "
         ".svg, .txt, .folded, .dot or .json (trace). '-' is standard output",
         option_append_text, offsetof(struct outputs, paths)},
        {"format", 0, "FORMAT",
         "pprof, html, svg, text, folded, trace, dot, json (the tables), graph (the call graph as "
         "SVG) or llvm-sample (for clang), whatever the extension",
         set_format, offsetof(struct outputs, format)},
        {"timestamps", 0, NULL, "keep each sample's time in pprof files, for a later timeline",
         option_set_flag, offsetof(struct outputs, timestamps)},
        {"group-by", 0, "LIST", "total by, and start stacks with, any of " GROUP_KEYS "; or none",
         add_groups, 0},
        {"rows", 'n', "COUNT",
         "rows of each table (default: 40 functions, 20 lines), or boxes of a call graph (50)",
         option_set_count, offsetof(struct outputs, tables.rows)},
        {"sort", 0, "ORDER", "order functions by own (the default) or total", set_order,
         offsetof(struct outputs, tables.sorts_by_total)},
        {"by", 0, "LEVEL", "add up by function (the default), line, file or binary", set_grain,
         offsetof(struct outputs, grain)},
        {"callers", 0, "REGEX",
         "in text or JSON, show the callers and callees of the matching functions",
         option_set_pattern, offsetof(struct outputs, tables.callers)},
        {"tree", 0, NULL, "in text or JSON, show the call tree", option_set_flag,
         offsetof(struct outputs, tables.has_tree)},
        {"list", 0, "REGEX", "in text, annotate the source of the matching functions",
         option_set_pattern, offsetof(struct outputs, list)},
        {"disasm", 0, "REGEX", "in text, annotate the instructions of the matching functions",
         option_set_pattern, offsetof(struct outputs, disassemble)},
        {"source-path", 0, "DIR",
         "look for source files and binaries in DIR, and allow showing those there",
         option_append_text, offsetof(struct outputs, sources.directories)},
        {0},
    };
    return (struct option_group){"Output", specs, outputs};
}

void outputs_init_for_recording(struct outputs *outputs)
{
    *outputs = (struct outputs){.stdout_format = OUTPUT_PPROF, .sources.recorded_here = true};
}

void outputs_init_for_report(struct outputs *outputs)
{
    *outputs = (struct outputs){.stdout_format = OUTPUT_TEXT};
}

void outputs_deinit(struct outputs *outputs)
{
    vector_for_each(key, &outputs->group_by)
        free(*key);
    vector_deinit(&outputs->group_by);
    vector_deinit(&outputs->paths);
    vector_deinit(&outputs->sources.directories);
}

enum output_format outputs_format(const struct outputs *outputs, const char *path)
{
    if (outputs->format != OUTPUT_BY_NAME)
        return outputs->format;
    if (output_file_is_stdout(path))
        return outputs->stdout_format;
    const char *extension = strrchr(basename(path), '.');
    enum output_format format = extension ? format_of_extension(extension) : OUTPUT_BY_NAME;
    return format == OUTPUT_BY_NAME ? OUTPUT_PPROF : format;
}

static const char *default_path(const struct outputs *outputs)
{
    if (outputs->stdout_format == OUTPUT_TEXT)
        return "-";
    return formats[outputs->format == OUTPUT_BY_NAME ? OUTPUT_PPROF : outputs->format].default_path;
}

/* Any other name gets pprof, but these promise something else. */
static bool has_foreign_extension(const char *path)
{
    static const char *const endings[] = {".png",     ".jpg",    ".gif",       ".pdf",
                                          ".csv",     ".md",     ".folded.gz", ".txt.gz",
                                          ".html.gz", ".svg.gz", ".json.gz"};
    for (size_t i = 0; i < ARRAY_COUNT(endings); i++)
        if (strlen(path) > strlen(endings[i]) &&
            strcasecmp(path + strlen(path) - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

/* A name such as x.prof promises no format, and to gperftools' users it suggests another. */
static void note_unstated_format(const struct outputs *outputs, const char *path)
{
    const char *extension = strrchr(basename(path), '.') ?: "";
    if (outputs->format == OUTPUT_BY_NAME && !output_file_is_stdout(path) &&
        !starts_with(path, "/dev/") &&
        (format_of_extension(extension) == OUTPUT_BY_NAME || strcasecmp(extension, ".prof") == 0))
        log_info("%s gets gzipped pprof; --format chooses another format", path);
}

static void check_source_paths(const struct outputs *outputs)
{
    vector_for_each(list, &outputs->sources.directories) {
        AUTO_FREE char *copy = must_strdup(*list);
        for (char *rest = copy; rest;) {
            const char *directory = strsep(&rest, ":");
            if (*directory && access(directory, X_OK) < 0)
                log_warning("--source-path %s: %m", directory);
        }
    }
}

/* An option that none of the outputs would heed. `used` has a bit for each of their formats. */
static const char *find_misuse(const struct outputs *outputs, unsigned used)
{
    bool has_text = used & 1U << OUTPUT_TEXT;
    bool has_tables = has_text || used & 1U << OUTPUT_JSON;
    if (outputs->list && !has_text)
        return "--list needs a text output, such as -o list.txt";
    if (outputs->disassemble && !has_text)
        return "--disasm needs a text output, such as -o code.txt";
    if ((outputs->list || outputs->disassemble) && outputs->grain != BY_FUNCTION)
        return "--list and --disasm show functions, so they cannot be given with --by";
    if (!has_tables &&
        (outputs->tables.callers || outputs->tables.has_tree || outputs->tables.sorts_by_total))
        return "--callers, --tree and --sort need a text output, such as -o report.txt, or "
               "--format json";
    if (outputs->grain != BY_FUNCTION &&
        !(used & ~(1U << OUTPUT_PPROF | 1U << OUTPUT_HTML | 1U << OUTPUT_LLVM_SAMPLE)))
        return "--by needs an output other than pprof, HTML and llvm-sample, such as -o report.txt";
    return NULL;
}

int outputs_check(struct outputs *outputs, const char *command)
{
    if (!outputs->paths.count)
        vector_push(&outputs->paths, default_path(outputs));
    unsigned used = 0;
    vector_for_each(path, &outputs->paths) {
        for (const char **earlier = outputs->paths.items; earlier < path; earlier++)
            if (strcmp(*earlier, *path) == 0)
                return usage_error(command, "-o %s is given twice", *path);
        if (outputs->format == OUTPUT_BY_NAME && has_foreign_extension(*path))
            return usage_error(
                command,
                "-o %s: the formats are .pb.gz, .html, .svg, .txt, .folded, .dot and .json", *path);
        enum output_format format = outputs_format(outputs, *path);
        used |= 1U << format;
        if (format == OUTPUT_PPROF && output_file_is_terminal(*path))
            return usage_error(command, "refusing to write gzipped pprof to a terminal; redirect "
                                        "it, name a file with -o, or use --format text");
    }
    const char *misuse = find_misuse(outputs, used);
    if (misuse)
        return usage_error(command, "%s", misuse);
    check_source_paths(outputs);
    vector_for_each(path, &outputs->paths) {
        struct error error;
        if (output_file_check(*path, &error) < 0 ||
            (outputs_format(outputs, *path) == OUTPUT_GRAPH && graphviz_check(&error) < 0)) {
            log_error("%s", error.message);
            return EXIT_FAILED;
        }
    }
    vector_for_each(path, &outputs->paths)
        note_unstated_format(outputs, *path);
    return 0;
}

bool outputs_need_time(const struct outputs *outputs)
{
    vector_for_each(path, &outputs->paths) {
        enum output_format format = outputs_format(outputs, *path);
        if (format == OUTPUT_HTML || format == OUTPUT_TRACE)
            return true;
    }
    return outputs->timestamps;
}
