/* From the history and the user's place to the rows of `top`. */
#include <sys/param.h>

#include "base/hash.h"
#include "base/table.h"
#include "profile/filter.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "profile/pattern.h"
#include "views/top/state.h"
#include "views/totals.h"

enum {
    SECTION_ROWS = 12, /* the filter reaches those past it */
};

struct builder {
    struct top *top;
    struct totals totals;
    struct pattern filter;
    const char *section;  /* so that a function that both calls and is called has two keys */
    struct table row_ids; /* from a function or a task to its row, for the trends */
};

static void builder_deinit(struct builder *builder)
{
    totals_deinit(&builder->totals);
    pattern_deinit(&builder->filter);
    table_deinit(&builder->row_ids);
}

static const char *keep_text(struct top *top, const char *text)
{
    return interner_data(&top->row_texts, interner_add_text(&top->row_texts, text));
}

static bool passes(const struct builder *builder, const char *text)
{
    return strcasestr(text, builder->filter.text) || pattern_matches(&builder->filter, text);
}

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static void add_row(struct builder *builder, struct top_row row)
{
    row.name = keep_text(builder->top, row.name);
    row.detail = keep_text(builder->top, row.detail ? row.detail : "");
    row.key = hash_combine(hash_text(builder->section),
                           row.task && !row.process_count
                               ? (uint64_t)row.task
                               : hash_combine(hash_text(row.name) + row.is_kernel,
                                              hash_text(row.needs_binary ? row.detail : "")));
    vector_push(&builder->top->rows, row);
}

static bool offer_row(struct builder *builder, struct top_row row)
{
    char task[24] = "";
    if (row.task)
        snprintf(task, sizeof(task), "%lld", (long long)row.task);
    bool is_wanted = passes(builder, row.name) || (row.detail && passes(builder, row.detail)) ||
                     (row.task && passes(builder, task));
    if (is_wanted)
        add_row(builder, row);
    return is_wanted;
}

static struct top_row function_row(const struct builder *builder, const struct total *total,
                                   bool has_own)
{
    const struct frames *frames = &builder->totals.frames;
    return (struct top_row){
        .type = ROW_FUNCTION,
        .name = frames_name(frames, total->function),
        .detail = frames_function(frames, total->function)->binary,
        .kind = frames_function(frames, total->function)->kind,
        .is_kernel = frames_function(frames, total->function)->is_kernel,
        .needs_binary = frames_function(frames, total->function)->needs_binary,
        .has_own = has_own,
        .own = total->own.value,
        .total = total->total.value,
    };
}

static uint64_t task_id(const struct profile *profile, uint32_t labels, const char *key)
{
    struct label_buffer buffer;
    return hash_text(label_to_group_by(profile, labels, key, &buffer) ?: "");
}

/* `task_key` is the label that rows stand for, or NULL if they are functions. */
static void add_trends(struct builder *builder, const char *task_key)
{
    const struct view *view = &builder->totals.view;
    AUTO_VECTOR shown_stack stack = {0};
    for (uint32_t id = 0; id < profile_sample_count(view->profile); id++) {
        const struct profile_sample *sample = profile_sample(view->profile, id);
        int64_t age = builder->top->snapshot_interval - sample->time;
        if (!sample->time || age >= TOP_RECENT_INTERVALS)
            continue;
        frames_expand(&builder->totals.frames, sample->stack, &stack);
        if (!task_key && !stack.count)
            continue;
        const struct table_entry *row = table_find(
            &builder->row_ids,
            task_key ? task_id(view->profile, sample->labels, task_key) : stack.items[0].function);
        if (row)
            builder->top->rows.items[row->value].trend[TOP_RECENT_INTERVALS - 1 - age] +=
                view_weight(view, id).value;
    }
}

static void add_functions(struct builder *builder)
{
    if (builder->top->order == TOP_BY_TOTAL)
        totals_sort_by_total(&builder->totals.functions);
    vector_for_each(total, &builder->totals.functions)
        if (offer_row(builder, function_row(builder, total, true)))
            table_insert(&builder->row_ids, total->function)->value = builder->top->rows.count - 1;
    add_trends(builder, NULL);
}

static void offer_task(struct builder *builder, const struct label_total *task, const char *key,
                       struct top_row row)
{
    row.type = ROW_TASK;
    row.has_own = true;
    row.own = row.total = task->weight.value;
    if (offer_row(builder, row))
        table_insert(&builder->row_ids, task_id(builder->totals.view.profile, task->labels, key))
            ->value = builder->top->rows.count - 1;
}

static void add_tasks(struct builder *builder, bool of_threads)
{
    const struct profile *profile = builder->totals.view.profile;
    const char *key = of_threads ? LABEL_TID : LABEL_PID;
    AUTO_VECTOR label_total_vector tasks = {0};
    totals_of_labels(&builder->totals.view, key, NULL, &tasks);
    vector_for_each(task, &tasks) {
        struct label_buffer buffers[2];
        struct top_row row = {
            .name = label_value(profile, task->labels, of_threads ? LABEL_THREAD : LABEL_PROCESS,
                                &buffers[0])
                        ?: "?",
            .detail = label_value(profile, task->labels, of_threads ? LABEL_PROCESS : LABEL_CGROUP,
                                  &buffers[1]),
            .task = label_number(profile, task->labels, key),
        };
        offer_task(builder, task, key, row);
    }
    add_trends(builder, key);
}

static void add_services(struct builder *builder)
{
    const struct profile *profile = builder->totals.view.profile;
    AUTO_VECTOR label_total_vector services = {0};
    totals_of_labels(&builder->totals.view, LABEL_SERVICE, NULL, &services);
    vector_for_each(service, &services) {
        struct label_buffer buffers[2];
        bool is_one = service->process_count == 1;
        offer_task(
            builder, service, LABEL_SERVICE,
            (struct top_row){
                .name = label_to_group_by(profile, service->labels, LABEL_SERVICE, &buffers[0]),
                .detail = is_one ? label_value(profile, service->labels, LABEL_CGROUP, &buffers[1])
                                 : NULL,
                .task = is_one ? label_number(profile, service->labels, LABEL_PID) : 0,
                .process_count = service->process_count,
            });
    }
    add_trends(builder, LABEL_SERVICE);
}

/* Returns the count of rows at which the section is full. */
static size_t begin_section(struct builder *builder, const char *title)
{
    builder->section = title;
    add_row(builder, (struct top_row){.type = ROW_HEADING, .name = title});
    return builder->top->rows.count + SECTION_ROWS;
}

static void add_neighbors(struct builder *builder, const char *title, const total_vector *neighbors)
{
    if (!neighbors->count)
        return;
    size_t full = begin_section(builder, title);
    size_t seen = 0;
    while (seen < neighbors->count && builder->top->rows.count < full)
        offer_row(builder, function_row(builder, &neighbors->items[seen++], false));
    if (seen < neighbors->count) {
        AUTO_FREE char *note = must_format("(%zu more; / finds them)", neighbors->count - seen);
        add_row(builder, (struct top_row){.type = ROW_HEADING, .name = note});
    }
}

static void add_lines(struct builder *builder, uint32_t function)
{
    const struct profile *profile = builder->totals.view.profile;
    CLEANUP(sources_destroy)
    struct sources *sources = sources_create(profile, builder->top->sources);
    AUTO_VECTOR total_vector lines = {0};
    totals_of_lines(&builder->totals, &lines);
    totals_sort_by_total(&lines);
    bool has_begun = false;
    vector_for_each(line, &lines) {
        if (line->function != function)
            continue;
        if (!TAKE(has_begun, true))
            begin_section(builder, "Lines");
        AUTO_FREE char *place =
            must_format("%s:%u", basename(profile_string(profile, line->file)), line->line);
        const char *text = sources_line(sources, line->file, line->line);
        offer_row(builder, (struct top_row){
                               .type = ROW_LINE,
                               .name = place,
                               .detail = text ? text + strspn(text, " \t") : NULL,
                               .has_own = true,
                               .own = line->own.value,
                               .total = line->total.value,
                           });
    }
}

static void add_one_function(struct builder *builder, const struct top_place *place)
{
    vector_for_each(total, &builder->totals.functions) {
        struct top_row row = function_row(builder, total, true);
        if (row.is_kernel != place->is_kernel || strcmp(row.name, place->function) != 0 ||
            (row.needs_binary && place->binary && strcmp(row.detail, place->binary) != 0))
            continue;
        add_row(builder, row);
        table_insert(&builder->row_ids, total->function)->value = 0;
        add_trends(builder, NULL);
        AUTO_VECTOR total_vector callers = {0};
        AUTO_VECTOR total_vector callees = {0};
        totals_of_neighbors(&builder->totals, total->function, &callers, &callees);
        add_neighbors(builder, "Callers", &callers);
        add_neighbors(builder, "Callees", &callees);
        add_lines(builder, total->function);
        return;
    }
}

static int compare_names(const void *first, const void *second)
{
    const struct top_row *left = first;
    const struct top_row *right = second;
    int order = strcmp(left->name, right->name);
    return order ? order : COMPARE(left->task, right->task);
}

static void build_rows(struct top *top, const struct profile *profile)
{
    const struct top_place *place = top_place(top);
    CLEANUP(builder_deinit) struct builder builder = {.top = top, .section = ""};
    struct view view = view_of(profile);
    view.hides_kernel = top->hides_kernel;
    totals_init(&builder.totals, view);
    pattern_init(&builder.filter, place->filter, NULL); /* half typed, it matches as plain text */
    top->summary.samples = values_total(profile, 0);
    top->summary.total = builder.totals.sum.value;
    top->summary.incomplete = builder.totals.incomplete.value;

    if (place->list == TOP_ONE_FUNCTION)
        add_one_function(&builder, place);
    else if (place->list == TOP_FUNCTIONS)
        add_functions(&builder);
    else if (place->list == TOP_SERVICES)
        add_services(&builder);
    else
        add_tasks(&builder, place->list == TOP_THREADS);
    if (top->order == TOP_BY_NAME && place->list != TOP_ONE_FUNCTION)
        vector_sort(&top->rows, compare_names);
}

static void take_snapshot(struct top *top)
{
    const struct top_history *history = &top->history;
    profile_deinit(&top->snapshot);
    profile_init(&top->snapshot);
    if (history->intervals)
        profile_merge(&top->snapshot, top->shows_everything ? &history->gathered : &history->recent,
                      NULL);
    top->snapshot_interval = history->intervals;
    top->summary = (struct top_summary){.duration = top->snapshot.duration};
    memcpy(top->summary.loads, history->loads, sizeof(history->loads));
}

static void restore_cursor(struct top *top)
{
    struct top_place *place = top_place(top);
    for (size_t i = 0; place->followed && i < top->rows.count; i++)
        if (top->rows.items[i].key == place->followed)
            place->cursor = i;
    place->cursor = MIN(place->cursor, MAX(top->rows.count, 1) - 1);
    while (place->cursor && top->rows.items[place->cursor].type == ROW_HEADING)
        place->cursor--;
}

void top_update(struct top *top)
{
    if (TAKE(top->needs_snapshot, false)) {
        take_snapshot(top);
        top->needs_rows = true;
    }
    if (!TAKE(top->needs_rows, false))
        return;
    top->rows.count = 0;
    interner_deinit(&top->row_texts);
    const char *scope = top_place(top)->scope;
    if (top->snapshot_interval && scope) {
        CLEANUP(profile_deinit) struct profile scoped;
        profile_init(&scoped);
        profile_filter(&scoped, &top->snapshot, &(struct profile_filter){.labels = {&scope, 1, 1}},
                       NULL);
        build_rows(top, &scoped);
    } else if (top->snapshot_interval) {
        build_rows(top, &top->snapshot);
    }
    restore_cursor(top);
}

void top_add_interval(struct top *top, const struct profile *interval)
{
    if (!top_history_add(&top->history, interval))
        snprintf(top->message, sizeof(top->message),
                 "What had been gathered reached its memory limit, and was dropped");
    top->needs_snapshot |= !top->is_paused;
}

void top_init(struct top *top, const char *target, bool is_cpu,
              const struct source_options *sources)
{
    /* Every wait ends in the scheduler, so the kernel's frames would make them all alike. */
    *top = (struct top){
        .target = target, .sources = sources, .is_cpu = is_cpu, .hides_kernel = !is_cpu};
    top_history_init(&top->history);
    vector_push(&top->places, (struct top_place){.list = TOP_FUNCTIONS});
}

void top_deinit(struct top *top)
{
    top_history_deinit(&top->history);
    vector_deinit(&top->places);
    interner_deinit(&top->place_texts);
    profile_deinit(&top->snapshot);
    vector_deinit(&top->rows);
    interner_deinit(&top->row_texts);
}
