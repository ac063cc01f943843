#include "symbols/advice.h"

#include <errno.h>

#include "base/text.h"

enum {
    MOST_COMPLAINTS = 1024,
    MOST_LINES = 3,
    LEAST_PERCENT = 5,
    LEAST_SAMPLES = 5,
    FRAMES_NEAR_LEAF = 2,
    START_UP_FRAMES = 3,
};

static const struct code_generator {
    const char *name;
    const char *program;
    const char *file_prefix;
    const char *fix;
} generators[] = {
    {"Java", "java", "libjvm.so",
     "run it with -XX:+PreserveFramePointer, and run 'jcmd PID Compiler.perfmap' before the "
     "recording ends"},
    {"Node", "node", "libnode.so",
     "run it with --perf-basic-prof, or with --perf-prof for lines too"},
    {".NET", "dotnet", "libcoreclr.so",
     "run it with DOTNET_PerfMapEnabled=1, and with DOTNET_ReadyToRun=0 for precompiled libraries"},
    {"Deno", "deno", NULL, "run it with --v8-flags=--perf-basic-prof"},
    {"Julia", "julia", "libjulia", "run it with ENABLE_JITPROFILING=1"},
    {"Mono", "mono", "mono-sgen", "run it with --jitmap"},
};

static void free_lines(struct advice *advice)
{
    vector_for_each(line, &advice->lines)
        free((char *)*line);
    vector_deinit(&advice->lines);
}

void advice_deinit(struct advice *advice)
{
    free_lines(advice);
    interner_deinit(&advice->complaints);
    vector_deinit(&advice->counts);
}

uint32_t frame_to_blame(const uint32_t *frames, const bool *is_named, size_t count)
{
    size_t first = count;
    size_t unnamed = 0;
    for (size_t i = count; i-- > 0;) {
        first = is_named[i] ? first : i;
        unnamed += !is_named[i];
    }
    bool is_start_up = first > 0 && first + START_UP_FRAMES >= count;
    return unnamed && !is_start_up && (first < FRAMES_NEAR_LEAF || 2 * unnamed > count)
               ? frames[first]
               : NOBODY_TO_BLAME;
}

static void add_complaint(struct advice *advice, const char *text, int64_t count)
{
    uint32_t id;
    if (!interner_find(&advice->complaints, text, strlen(text), &id)) {
        /* One that comes late must be weighty to get in, which keeps the table small. */
        if (advice->counts.count >= MOST_COMPLAINTS && count * 100 < advice->sample_count)
            return;
        id = interner_add_text(&advice->complaints, text);
        vector_push(&advice->counts, 0);
    }
    advice->counts.items[id] += count;
}

static const char *path_of(const struct recording *recording, uint32_t mapping)
{
    return interner_data(&recording->strings, recording->mappings.items[mapping].path);
}

static const struct code_generator *find_generator(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(generators); i++)
        if (strcmp(name, generators[i].program) == 0 ||
            (generators[i].file_prefix && starts_with(name, generators[i].file_prefix)))
            return &generators[i];
    return NULL;
}

static const struct code_generator *generator_of_sample(const struct recording *recording,
                                                        const struct recorded_sample *sample)
{
    const struct code_generator *generator = NULL;
    const uint32_t *frames = interner_data(&recording->stacks, sample->user_stack);
    size_t count = interner_size(&recording->stacks, sample->user_stack) / sizeof(*frames);
    for (size_t i = 0; !generator && i < count; i++) {
        const struct recorded_frame *frame = interner_data(&recording->frames, frames[i]);
        if (frame->kind == RECORDED_NATIVE)
            generator = find_generator(path_base_name(path_of(recording, frame->owner)));
    }
    /* Without frame pointers the stack ends in the generated code, short of its runtime. */
    const struct profile_label *labels = interner_data(&recording->label_sets, sample->labels);
    count = interner_size(&recording->label_sets, sample->labels) / sizeof(*labels);
    for (size_t i = 0; !generator && i < count; i++)
        if (strcmp(interner_data(&recording->strings, labels[i].key), LABEL_PROCESS) == 0)
            generator = find_generator(interner_data(&recording->strings, labels[i].text));
    return generator;
}

static char *complain_of_generated_code(const struct code_generator *generator, bool is_unread)
{
    if (generator && is_unread)
        return must_format(
            "code that %s generated, since it had not finished starting or had exited",
            generator->name);
    if (generator)
        return must_format("code that %s generated: %s", generator->name, generator->fix);
    return must_strdup("generated code: have its runtime write a perf map or a jitdump (Node: "
                       "--perf-basic-prof; Java: jcmd PID Compiler.perfmap; .NET: "
                       "DOTNET_PerfMapEnabled=1)");
}

static bool is_packaged(const char *path)
{
    return (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/")) ||
           starts_with_any(path, PREFIXES("/lib", "/bin/", "/sbin/"));
}

static char *complain_of_file(const char *path, const struct recorded_mapping *mapping,
                              bool has_debuginfod)
{
    const char *or_download = has_debuginfod ? "" : ", or use --debuginfod";
    const char *name = path_base_name(path);
    const struct target_file *file = mapping->file;
    if (mapping->was_stalled || (file && file->failure == -ETIMEDOUT))
        return must_format("%s, whose file system did not answer in time", path);
    if (!file || file->failure == -ENOEXEC)
        return must_format("%s, which was gone, unreadable or damaged when it was opened", path);
    if (file->failure == -ESTALE || file->failure == -EAGAIN)
        return must_format("%s, which was overwritten during the run", path);
    if (file->failure)
        return must_format("%s: %s", path, worker_failure_text(file->failure));
    if (strcmp(path, MAPPING_VDSO) == 0)
        return must_format("the vDSO: install the kernel's debug package%s", or_download);
    if (!file->build_id[0])
        return must_format("%s, which has no build ID: deploy it unstripped, or link it with "
                           "--build-id and keep its debug file",
                           path);
    if (!is_packaged(path))
        return must_format("%s: deploy it unstripped, or give --debug-dir a directory with its "
                           "debug file (build ID %s), now or to 'bpfprof symbolize'",
                           path, file->build_id);
    if (starts_with_any(name, PREFIXES("libc.so", "libm.so", "ld-linux")))
        return must_format("%s: install libc6-dbg (on Fedora, glibc-debuginfo)%s", path,
                           or_download);
    return must_format("%s: install the debug package (-dbgsym, -dbg or -debuginfo) of the "
                       "package that has it%s",
                       path, or_download);
}

void advice_blame_mapping(struct advice *advice, const struct recording *recording,
                          uint32_t mapping, const struct recorded_sample *sample, int64_t count,
                          bool has_debuginfod)
{
    const struct recorded_mapping *blamed = &recording->mappings.items[mapping];
    AUTO_FREE char *text =
        blamed->is_generated
            ? complain_of_generated_code(generator_of_sample(recording, sample), blamed->is_unread)
            : complain_of_file(path_of(recording, mapping), blamed, has_debuginfod);
    add_complaint(advice, text, count);
}

void advice_blame_hidden_kernel(struct advice *advice, int64_t count)
{
    add_complaint(advice,
                  "the kernel, which hides its addresses: set kernel.kptr_restrict to 1 or 0, and "
                  "run with CAP_SYSLOG",
                  count);
}

const text_vector *advice_lines(struct advice *advice)
{
    free_lines(advice);
    uint32_t chosen[MOST_LINES];
    for (size_t rank = 0; rank < MOST_LINES; rank++) {
        int64_t most = 0;
        for (uint32_t id = 0; id < advice->counts.count; id++) {
            bool is_taken = false;
            for (size_t i = 0; i < rank; i++)
                is_taken |= chosen[i] == id;
            if (is_taken || advice->counts.items[id] <= most)
                continue;
            most = advice->counts.items[id];
            chosen[rank] = id;
        }
        if (most < LEAST_SAMPLES || most * 100 < advice->sample_count * LEAST_PERCENT)
            break;
        char *line = must_format("%.0f%% of samples lack names in %s",
                                 100.0 * (double)most / (double)advice->sample_count,
                                 (const char *)interner_data(&advice->complaints, chosen[rank]));
        vector_push(&advice->lines, text_make_printable(line));
    }
    return &advice->lines;
}
