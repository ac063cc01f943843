#include "capture/stacks/builder.h"

typedef VECTOR(struct profile_label) label_vector;

/* All that the labels depend on. The program's own follow it. */
struct label_key {
    uint32_t pid;
    uint32_t tid;
    uint64_t cgroup;
    char process[TASK_NAME_SIZE];
    char thread[TASK_NAME_SIZE];
    struct activity activity;
};

static void add_text(struct recording *recording, label_vector *labels, const char *key,
                     const char *text)
{
    if (text && *text)
        vector_push(labels, {.key = interner_add_text(&recording->strings, key),
                             .text = interner_add_text(&recording->strings, text)});
}

static void add_number(struct recording *recording, label_vector *labels, const char *key,
                       int64_t number, const char *unit)
{
    vector_push(labels, {.key = interner_add_text(&recording->strings, key),
                         .number = number,
                         .unit = interner_add_text(&recording->strings, unit)});
}

static bool is_reserved(const char *key)
{
    static const char *const ours[] = {LABEL_PROCESS,     LABEL_THREAD,    LABEL_PID,   LABEL_TID,
                                       LABEL_CGROUP,      LABEL_CONTAINER, LABEL_STATE, LABEL_WAIT,
                                       LABEL_WAIT_LENGTH, LABEL_TIMESTAMP};
    for (size_t i = 0; i < ARRAY_COUNT(ours); i++)
        if (strcmp(key, ours[i]) == 0)
            return true;
    return strncmp(key, "pprof::", 7) == 0;
}

static void add_program_labels(struct recording *recording, label_vector *labels, struct span pairs)
{
    for (struct cursor cursor = cursor_at(pairs, 0); cursor_remaining(&cursor);) {
        const char *key = cursor_string(&cursor);
        const char *text = cursor_string(&cursor);
        AUTO_FREE char *renamed = is_reserved(key) ? must_format("go_%s", key) : NULL;
        if (*key)
            add_text(recording, labels, renamed ? renamed : key, text);
    }
}

static uint32_t make_labels(struct builder *builder, const struct label_key *key,
                            struct span program_labels)
{
    struct recording *recording = builder->recording;
    AUTO_VECTOR label_vector labels = {0};
    add_text(recording, &labels, LABEL_PROCESS, key->process);
    add_text(recording, &labels, LABEL_THREAD, key->thread);
    add_number(recording, &labels, LABEL_PID, key->pid, "");
    add_number(recording, &labels, LABEL_TID, key->tid, "");
    const char *cgroup = cgroups_find_path(&builder->cgroups, key->cgroup, key->tid);
    add_text(recording, &labels, LABEL_CGROUP, cgroup);
    char container[CONTAINER_ID_LENGTH + 1];
    if (cgroup_container_id(cgroup, container))
        add_text(recording, &labels, LABEL_CONTAINER, container);
    add_text(recording, &labels, LABEL_STATE, key->activity.state);
    add_text(recording, &labels, LABEL_WAIT, key->activity.wait);
    if (key->activity.wait_length)
        add_number(recording, &labels, LABEL_WAIT_LENGTH, key->activity.wait_length, "nanoseconds");
    add_program_labels(recording, &labels, program_labels);
    return interner_add(&recording->label_sets, labels.items, labels.count * sizeof(*labels.items));
}

uint32_t builder_add_labels(struct builder *builder, const struct sample_record *sample,
                            struct activity activity, struct span program_labels)
{
    struct label_key key = {sample->pid, sample->tid, .cgroup = sample->cgroup,
                            .activity = activity};
    memcpy(key.process, sample->process_name, TASK_NAME_SIZE - 1);
    memcpy(key.thread, sample->thread_name, TASK_NAME_SIZE - 1);
    AUTO_VECTOR byte_vector bytes = {0};
    vector_append(&bytes, &key, sizeof(key));
    vector_append(&bytes, program_labels.data, program_labels.size);
    uint32_t id = interner_add(&builder->label_keys, bytes.items, bytes.count);
    if (id == builder->label_sets.count)
        vector_push(&builder->label_sets, make_labels(builder, &key, program_labels));
    return builder->label_sets.items[id];
}
