#include "sources/go/refills.h"

#include <errno.h>

#include "capture/probes/instruction.h"
#include "capture/probes/plan.h"
#include "profile/values.h"
#include "runtimes/go/binary/internals.h"
#include "sources/alloc/alloc.h"

enum {
    LONGEST_FUNCTION = 16 << 10,
    LARGEST_FRAME = 4096,
    /* A function keeps its arguments above its frame and its return address. This is the second. */
    SPAN_CLASS_ABOVE_FRAME = 16,
};

/* Go's size classes, which have been these since Go 1.16. */
static const uint16_t object_sizes[] = {
    0,     8,     16,    24,    32,    48,    64,    80,    96,    112,   128,   144,  160,   176,
    192,   208,   224,   240,   256,   288,   320,   352,   384,   416,   448,   480,  512,   576,
    640,   704,   768,   896,   1024,  1152,  1280,  1408,  1536,  1792,  2048,  2304, 2688,  3072,
    3200,  3456,  4096,  4864,  5376,  6144,  6528,  6784,  6912,  8192,  9472,  9728, 10240, 10880,
    12288, 13568, 14336, 16384, 18432, 19072, 20480, 21760, 24576, 27264, 28672, 32768};

/* The call by which a function tells the collector what it has taken. Its length is 0 if none. */
static struct instruction find_report(struct go_table *table, const char *name,
                                      struct go_function *caller)
{
    struct go_function update;
    struct instruction instruction;
    if (!go_table_find_in_runtime(table, "runtime.(*gcControllerState).update", &update) ||
        !go_table_find_in_runtime(table, name, caller) ||
        caller->end - caller->entry > LONGEST_FUNCTION)
        return (struct instruction){0};
    for (uint64_t at = caller->entry;
         at < caller->end &&
         instruction_decode(binary_bytes_at(table->data.binary, at), at, &instruction);
         at += instruction.length)
        if (instruction.flow == FLOW_CALL && instruction.target == update.entry)
            return instruction;
    return (struct instruction){0};
}

static void add_site(struct probe_search *search, struct instruction call, uint16_t role)
{
    probe_search_add_entry(search, &(struct function_symbol){"", call.address, .size = call.length},
                           0, role);
}

static uint64_t find(struct probe_search *search, bool is_forced)
{
    CLEANUP(go_table_deinit) struct go_table table;
    if (go_table_init(&table, probe_search_binary(search)) < 0 ||
        (!is_forced && go_can_read_heap_profile(&table)))
        return 0;
    struct go_function caller;
    struct instruction large = find_report(&table, "runtime.(*mcache).allocLarge", &caller);
    struct instruction small = find_report(&table, "runtime.(*mcache).refill", &caller);
    if (!large.length || !small.length)
        return 0;
    int32_t frame_size = go_value_at(&table, &caller, caller.frame_sizes, small.address);
    if (frame_size <= 0 || frame_size > LARGEST_FRAME)
        return 0;
    add_site(search, large, REFILLS_ROLE_LARGE);
    add_site(search, small, frame_size + SPAN_CLASS_ABOVE_FRAME);
    return 1;
}

static uint64_t find_if_unsampled(struct probe_search *search,
                                  __attribute__((unused)) const text_vector *words)
{
    return find(search, false);
}

static uint64_t find_in_any(struct probe_search *search,
                            __attribute__((unused)) const text_vector *words)
{
    return find(search, true);
}

void refills_announce(void)
{
    log_info("heap sampling is off in a Go target, so a probe is placed in its allocator; that "
             "tells who allocates, but not what is in use");
}

static int check(__attribute__((unused)) const struct capture_options *options, uint64_t found,
                 __attribute__((unused)) bool is_final, struct error *error)
{
    if (!found)
        return error_set(
            error, -ENOTSUP,
            "heap sampling is off in this Go program, and its allocator has an unknown "
            "form, so no probe can be placed; -e page-faults shows what makes it grow");
    refills_announce();
    return 0;
}

static bool plan(__attribute__((unused)) const struct capture_options *options,
                 struct probe_plan *planned)
{
    *planned = (struct probe_plan){"refills_on_probe", .find = find_if_unsampled};
    return true;
}

static bool plan_forced(__attribute__((unused)) const struct capture_options *options,
                        struct probe_plan *planned)
{
    *planned = (struct probe_plan){"refills_on_probe", .find = find_in_any, .check = check};
    return true;
}

static void configure(struct programs *programs, const struct capture_options *options,
                      const struct sizes *sizes, struct trigger_settings *settings)
{
    settings->refills.rate = options->rate;
    programs_set_entries(programs, "refills_states", sizes->cpus);
}

const struct trigger refills_trigger = {"refills", TRIGGER_refills, .configure = configure,
                                        .plan_probes = plan};
const struct trigger forced_refills_trigger = {"refills", TRIGGER_refills, .configure = configure,
                                               .plan_probes = plan_forced};

void refills_weigh(const struct source_run *run, const struct raw_sample *sample,
                   struct recorded_sample recorded)
{
    const struct refills_details *details = &sample->record->details.refills;
    struct recording *recording = run->writer->recording;
    /* The lowest bit of a span's class says whether its objects have pointers. */
    uint32_t size_class = details->span_class >> 1;
    uint64_t size = size_class < ARRAY_COUNT(object_sizes) ? object_sizes[size_class] : 0;
    uint64_t objects = size ? details->bytes / size : 1;
    const int64_t values[MEMORY_COLUMN_COUNT] = {
        [ALLOC_OBJECTS] = value_of_real((double)objects * details->count),
        [ALLOC_SPACE] = value_of_real((double)details->bytes * details->count),
    };
    recorded.hidden_prefix = interner_add_text(&recording->strings, "runtime.");
    recorded.labels = recording_writer_add_labels(run->writer, sample, NULL, 0);
    recording_add_sample(recording, recorded, values);
}
