#include "runtimes/go/binary/internals.h"

#include <sys/param.h>

#include "runtimes/go/binary/references.h"
#include "runtimes/go/binary/types.h"

enum {
    MAX_FIELD_OFFSET = 4096,
    MODULE_DATA = 208,
    LARGEST_PACER = 256,
    PAUSE_ARRAY_SIZE = 8 * GO_PAUSE_HISTORY,
};

static uint16_t small(uint64_t number)
{
    return number < MAX_FIELD_OFFSET ? number : 0;
}

static uint16_t offset_of(struct go_data *data, uint64_t type, const char *name)
{
    return small(go_type_field(data, type, name).offset);
}

/* What a field points to, if it is a pointer or an array of them. */
static uint64_t target_of(struct go_data *data, uint64_t type, const char *name)
{
    uint64_t held = go_type_field(data, type, name).type;
    if (go_type_kind(data, held) == GO_KIND_ARRAY)
        held = go_type_element(data, held);
    return go_type_element(data, held);
}

/* Since Go 1.26 a sudog's pointers are structs, whose `vu` is set even during a collection. */
static uint16_t pointer_offset(struct go_data *data, uint64_t type, const char *name)
{
    struct go_field field = go_type_field(data, type, name);
    uint64_t inner = go_type_field(data, field.type, "maybeTraceablePtr").type ?: field.type;
    return small(field.offset + go_type_field(data, inner, "vu").offset);
}

static struct go_g_fields read_g_fields(struct go_data *data, uint64_t g)
{
    return (struct go_g_fields){
        .size = small(go_type_size(data, g)),
        .status = offset_of(data, g, "atomicstatus"),
        .id = offset_of(data, g, "goid"),
        .turns = offset_of(data, g, "trackingSeq"),
        .wait_reason = offset_of(data, g, "waitreason"),
        .wait_since = offset_of(data, g, "waitsince"),
        .sudog = offset_of(data, g, "waiting"),
        .system_call_sp = offset_of(data, g, "syscallsp"),
        .system_call_pc = offset_of(data, g, "syscallpc"),
        .creator = offset_of(data, g, "gopc"),
        .start = offset_of(data, g, "startpc"),
        .m_thread = offset_of(data, target_of(data, g, "m"), "procid"),
    };
}

static bool is_p(struct go_data *data, uint64_t type)
{
    return go_type_field(data, type, "mcache").type && go_type_field(data, type, "runq").type;
}

static struct go_heap_fields read_heap_fields(struct go_table *table, uint64_t g)
{
    struct go_data *data = &table->data;
    struct go_function function;
    if (!go_table_find_in_runtime(table, "runtime.procresize", &function))
        return (struct go_heap_fields){0};
    uint64_t processor = go_type_used_by(table, &function, is_p);
    uint64_t queue = go_type_field(data, processor, "gcw").offset;
    uint64_t barrier = go_type_field(data, processor, "wbBuf").offset;
    uint64_t cache = target_of(data, processor, "mcache");
    uint64_t span = target_of(data, cache, "alloc");
    uint64_t special = target_of(data, span, "specials");
    uint64_t sudog = target_of(data, g, "waiting");
    return (struct go_heap_fields){
        .span_size = small(go_type_size(data, span)),
        .span_start = offset_of(data, span, "startAddr"),
        .span_pages = offset_of(data, span, "npages"),
        .span_class = offset_of(data, span, "spanclass"),
        .span_state = offset_of(data, span, "state"),
        .span_object_size = offset_of(data, span, "elemsize"),
        .span_specials = offset_of(data, span, "specials"),
        .special_size = small(go_type_size(data, special)),
        .special_offset = offset_of(data, special, "offset"),
        .special_offset_size =
            small(go_type_size(data, go_type_field(data, special, "offset").type)),
        .sudog_size = small(go_type_size(data, sudog)),
        .sudog_element = pointer_offset(data, sudog, "elem"),
        .sudog_channel = pointer_offset(data, sudog, "c"),
        .sudog_next_of_g = offset_of(data, sudog, "waitlink"),
        .mark_queue_size = queue && barrier - queue <= UINT16_MAX ? barrier - queue : 0,
    };
}

static uint64_t first_variable(struct go_table *table, const char *function)
{
    AUTO_VECTOR go_references references = {0};
    go_references_of(table, function, &references);
    return references.count ? references.items[0].address : 0;
}

/* The first variable that both functions read. */
static uint64_t shared_variable(struct go_table *table, const char *one, const char *other)
{
    AUTO_VECTOR go_references ones = {0};
    AUTO_VECTOR go_references others = {0};
    go_references_of(table, one, &ones);
    go_references_of(table, other, &others);
    vector_for_each(reference, &ones)
        if (reference->access & GO_READS &&
            go_references_include(&others, reference->address, GO_READS))
            return reference->address;
    return 0;
}

static void find_goroutines(struct go_table *table, struct go_variables *variables)
{
    AUTO_VECTOR go_references references = {0};
    go_references_of(table, "runtime.forEachGRace", &references);
    if (references.count >= 2) {
        variables->goroutine_count = references.items[0].address;
        variables->goroutines = references.items[1].address;
    }
}

static void find_heap_profile(struct go_table *table, struct go_variables *variables)
{
    variables->buckets = first_variable(table, "runtime.mProf_FlushLocked");
    variables->profile_cycle = shared_variable(table, "runtime.mProf_Free", "runtime.mProf_Malloc");
    variables->profile_rate =
        first_variable(table, "runtime.nextSample")
            ?: shared_variable(table, "runtime.profilealloc", "runtime.allocmcache");
}

static void find_roots(struct go_table *table, struct go_variables *variables)
{
    for (size_t i = 0; table->module && i < ARRAY_COUNT(variables->with_pointers); i++) {
        uint64_t field = table->module + MODULE_DATA + i * sizeof(struct go_range);
        variables->with_pointers[i] = (struct go_range){go_data_pointer(&table->data, field),
                                                        go_data_pointer(&table->data, field + 8)};
    }
    AUTO_VECTOR go_references references = {0};
    AUTO_VECTOR go_references heads = {0};
    go_references_of(table, "runtime.markroot", &references);
    vector_for_each(reference, &references)
        if (reference->address % 8 == 0 &&
            !go_references_include(&heads, reference->address, GO_ANY_ACCESS))
            vector_push(&heads, *reference);
    /* Without all of them, a healthy goroutine could seem to be out of reach. */
    if (!heads.count || heads.count > GO_MAX_QUEUE_HEADS)
        return;
    for (size_t i = 0; i < heads.count; i++)
        variables->queue_heads[i] = heads.items[i].address;
    variables->arenas = first_variable(table, "runtime.findObject");
}

static uint64_t find_pause_lengths(const go_references *ending)
{
    vector_for_each(reference, ending) {
        uint64_t ends = reference->address + PAUSE_ARRAY_SIZE;
        if (reference->access & GO_TAKES_ADDRESS &&
            go_references_include(ending, ends, GO_TAKES_ADDRESS) &&
            go_references_include(ending, ends + PAUSE_ARRAY_SIZE, GO_READS))
            return reference->address;
    }
    return 0;
}

/* Four words in a row, each written by the function that reaches that point of a cycle. */
static uint64_t find_cycle_times(struct go_table *table, const go_references *ending)
{
    AUTO_VECTOR go_references starting = {0};
    AUTO_VECTOR go_references marked = {0};
    go_references_of(table, "runtime.gcStart", &starting);
    go_references_of(table, "runtime.gcMarkDone", &marked);
    vector_for_each(reference, &starting) {
        uint64_t first = reference->address;
        if (reference->access == GO_WRITES && go_references_include(ending, first, GO_READS) &&
            go_references_include(ending, first + 8, GO_READS) &&
            go_references_include(&marked, first + 16, GO_WRITES) &&
            go_references_include(ending, first + 24, GO_WRITES))
            return first;
    }
    return 0;
}

/* The test for whether a cycle is due compares the heap in use, which follows the last goal. */
static void find_pacer(struct go_table *table, const go_references *ending,
                       struct go_variables *variables)
{
    AUTO_VECTOR go_references test = {0};
    go_references_of(table, "runtime.gcTrigger.test", &test);
    vector_for_each(pacer, &test) {
        vector_for_each(field, &test) {
            if (field->address - pacer->address - 1 < LARGEST_PACER &&
                go_references_include(&test, pacer->address, GO_TAKES_ADDRESS) &&
                go_references_include(ending, field->address, GO_ANY_ACCESS) &&
                go_references_include(ending, field->address - 8, GO_READS)) {
                variables->pacer = pacer->address;
                variables->heap_in_use = field->address;
            }
        }
    }
}

static void find_collector(struct go_table *table, struct go_variables *variables)
{
    AUTO_VECTOR go_references ending = {0};
    go_references_of(table, "runtime.gcMarkTermination", &ending);
    variables->pause_lengths = find_pause_lengths(&ending);
    variables->cycle_times = find_cycle_times(table, &ending);
    find_pacer(table, &ending, variables);
}

static void read_text(struct go_data *data, uint64_t string, char *text, size_t size)
{
    struct span bytes = span_slice(binary_bytes_at(data->binary, go_data_pointer(data, string)), 0,
                                   go_data_number(data, string + 8, 8));
    memset(text, 0, size);
    if (bytes.data)
        memcpy(text, bytes.data, MIN(bytes.size, size - 1));
}

static void read_wait_reasons(struct go_table *table, struct go_internals *internals)
{
    AUTO_VECTOR go_references references = {0};
    go_references_of(table, "runtime.goroutineheader", &references);
    vector_for_each(reference, &references) {
        char second[sizeof(internals->wait_reasons[0])];
        read_text(&table->data, reference->address + 32, second, sizeof(second));
        if (strcmp(second, "IO wait") != 0)
            continue;
        for (size_t i = 0; i < GO_MAX_WAIT_REASONS; i++)
            read_text(&table->data, reference->address + 16 * i, internals->wait_reasons[i],
                      sizeof(second));
    }
}

bool go_can_read_heap_profile(struct go_table *table)
{
    struct go_function function;
    return go_table_find_in_runtime(table, "runtime.MemProfile", &function) ||
           go_table_find_in_runtime(table, "runtime.memProfileInternal", &function);
}

void go_internals_read(struct go_table *table, struct go_internals *internals)
{
    memset(internals, 0, sizeof(*internals));
    internals->release = go_find_release(&table->data);
    find_roots(table, &internals->variables);
    struct go_runtime runtime;
    if (!go_runtime_read(table, &runtime))
        return;
    internals->can_read_heap_profile = go_can_read_heap_profile(table);
    internals->layout = runtime.layout;
    internals->g = read_g_fields(&table->data, runtime.g_type);
    internals->heap = read_heap_fields(table, runtime.g_type);
    find_goroutines(table, &internals->variables);
    find_heap_profile(table, &internals->variables);
    find_collector(table, &internals->variables);
    read_wait_reasons(table, internals);
}
