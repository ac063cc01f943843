#include "base/text.h"
#include "capture/identities.h"
#include "capture/stacks/recording_writer.h"
#include "process/identity/owners.h"

/* Who a sample is of. With the source's labels and the program's, it is the key of a set. */
struct sampled_task {
    uint32_t pid;
    uint32_t tid;
    uint64_t cgroup;
    uint64_t user;
    uint64_t identity_version;
    char process[TASK_NAME_SIZE];
    char thread[TASK_NAME_SIZE];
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
    static const char *const ours[] = {LABEL_PROCESS,     LABEL_THREAD, LABEL_PID,
                                       LABEL_TID,         LABEL_CGROUP, LABEL_CONTAINER,
                                       LABEL_STATE,       LABEL_WAIT,   LABEL_WAIT_LENGTH,
                                       LABEL_WAIT_OBJECT, LABEL_WAKER,  LABEL_TIMESTAMP};
    for (size_t i = 0; i < ARRAY_COUNT(ours); i++)
        if (strcmp(key, ours[i]) == 0)
            return true;
    return starts_with(key, "pprof::");
}

/* One that has the name of one of ours gets its runtime's name in front. */
static void add_program_labels(struct recording *recording, label_vector *labels,
                               const struct raw_sample *sample)
{
    for (struct cursor cursor = cursor_at(sample->labels, 0); cursor_remaining(&cursor);) {
        const char *key = cursor_string(&cursor);
        const char *text = cursor_string(&cursor);
        AUTO_FREE char *renamed =
            is_reserved(key) ? must_format("%s_%s", runtimes[sample->label_runtime]->name, key)
                             : NULL;
        if (*key)
            add_text(recording, labels, renamed ? renamed : key, text);
    }
}

static void add_task_labels(struct recording_writer *writer, label_vector *labels,
                            const struct sampled_task *task, const char *thread_name)
{
    struct recording *recording = writer->recording;
    add_text(recording, labels, LABEL_PROCESS, task->process);
    add_text(recording, labels, LABEL_THREAD, thread_name ?: task->thread);
    add_number(recording, labels, LABEL_PID, task->pid, "");
    add_number(recording, labels, LABEL_TID, task->tid, "");
    const char *cgroup = cgroups_find_path(&writer->cgroups, task->cgroup, task->tid);
    add_text(recording, labels, LABEL_CGROUP, cgroup);
    char container[CONTAINER_ID_LENGTH + 1];
    if (!cgroup_container_id(cgroup, container))
        return;
    const struct owners *owners = writer->identities->options->owners;
    uint32_t known;
    if (owners && !interner_find(&recording->strings, container, CONTAINER_ID_LENGTH, &known))
        owners_notice_container(owners, container);
    add_text(recording, labels, LABEL_CONTAINER, container);
}

static bool has_label(const struct recording *recording, const label_vector *labels,
                      const char *key)
{
    vector_for_each(label, labels)
        if (strcmp(interner_data(&recording->strings, label->key), key) == 0)
            return true;
    return false;
}

/* These have names that programs give their own labels too, and a program's label stands. */
static void add_owner_labels(struct recording_writer *writer, label_vector *labels,
                             const struct sampled_task *task, const struct identity *identity)
{
    struct recording *recording = writer->recording;
    AUTO_FREE char *unit =
        cgroup_systemd_unit(cgroups_find_path(&writer->cgroups, task->cgroup, task->tid));
    const char *const texts[][2] = {{LABEL_SERVICE, identity->service},
                                    {LABEL_SYSTEMD_UNIT, unit},
                                    {LABEL_COMMAND_LINE, identity->command_line}};
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
        if (!has_label(recording, labels, texts[i][0]))
            add_text(recording, labels, texts[i][0], texts[i][1]);
    if (!has_label(recording, labels, LABEL_USER))
        add_number(recording, labels, LABEL_USER, (int64_t)task->user, "");
}

static void make_key(byte_vector *key, const struct sampled_task *task,
                     const struct raw_sample *sample, const struct source_label *labels,
                     size_t count)
{
    key->count = 0;
    vector_append(key, task, sizeof(*task));
    vector_append(key, &sample->state, sizeof(sample->state));
    const char *thread_name = sample->thread_name ?: "";
    vector_append(key, thread_name, strlen(thread_name) + 1);
    vector_push(key, count);
    for (size_t i = 0; i < count; i++) {
        const struct source_label *label = &labels[i];
        const uint64_t words[] = {(uintptr_t)label->key, label->number};
        vector_append(key, words, sizeof(words));
        if (label->text)
            vector_append(key, label->text, strlen(label->text) + 1);
    }
    vector_append(key, sample->labels.data, sample->labels.size);
}

uint32_t recording_writer_add_labels(struct recording_writer *writer,
                                     const struct raw_sample *sample,
                                     const struct source_label *labels, size_t count)
{
    const struct sample_record *record = sample->record;
    const struct identity *identity = identities_find(writer->identities, record);
    struct sampled_task task = {record->pid, record->tid, record->cgroup, record->user,
                                .identity_version = identity->version};
    memcpy(task.process, record->process_name, TASK_NAME_SIZE - 1);
    memcpy(task.thread, record->thread_name, TASK_NAME_SIZE - 1);
    make_key(&writer->label_key, &task, sample, labels, count);
    uint32_t id =
        interner_add(&writer->label_keys, writer->label_key.items, writer->label_key.count);
    if (id < writer->label_sets.count)
        return writer->label_sets.items[id];

    struct recording *recording = writer->recording;
    AUTO_VECTOR label_vector set = {0};
    add_task_labels(writer, &set, &task, sample->thread_name);
    add_text(recording, &set, sample->state_key, sample->state);
    for (size_t i = 0; i < count; i++) {
        if (labels[i].text)
            add_text(recording, &set, labels[i].key, labels[i].text);
        else
            add_number(recording, &set, labels[i].key, labels[i].number, labels[i].unit);
        if (labels[i].text && labels[i].number) /* a recorded_variable */
            set.items[set.count - 1].number = labels[i].number;
    }
    add_program_labels(recording, &set, sample);
    add_owner_labels(writer, &set, &task, identity);
    vector_push(&writer->label_sets,
                interner_add(&recording->label_sets, set.items, set.count * sizeof(*set.items)));
    return writer->label_sets.items[id];
}
