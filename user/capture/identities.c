#include "capture/identities.h"

#include <sys/param.h>

#include "base/clock.h"
#include "process/identity/command_line.h"
#include "process/identity/service_name.h"

#define SHORTEST_PAUSE (5 * MILLISECOND)
#define LONGEST_PAUSE (10 * SECOND)
/* A younger process is still sampled, since it may be about to take a title that matches. */
#define SETTLED_AGE SECOND

enum {
    MOST_FORKS_BACK = 4
};

void identities_init(struct identities *identities)
{
    process_match_init(&identities->match, identities->options->targets.match);
}

void identities_deinit(struct identities *identities)
{
    process_match_deinit(&identities->match);
    identity_deinit(&identities->stray);
}

static void keep_arguments(struct identity *identity, struct span arguments)
{
    identity->arguments.count = 0;
    vector_append(&identity->arguments, arguments.data, MIN(arguments.size, MAX_ARGUMENT_BYTES));
}

static struct span span_of(const byte_vector *bytes)
{
    return (struct span){bytes->items, bytes->count};
}

void identities_note_arguments(struct identities *identities, struct span bytes)
{
    const struct arguments_record *record = (const struct arguments_record *)bytes.data;
    struct process *process =
        processes_find(identities->processes, record->pid, record->header.time);
    if (!process || !record->size || record->size > bytes.size - sizeof(*record))
        return;
    struct identity *identity = &process->identity;
    struct span arguments = {(const uint8_t *)(record + 1), record->size};
    /* What was read from outside is as new, and was not cut. */
    if (identity->read_at > (int64_t)record->header.time)
        return;
    keep_arguments(identity, arguments);
    identity->read_again_at = 0;
}

static bool read_arguments(struct identities *identities, const struct process *process,
                           byte_vector *arguments)
{
    if (!process->pid || process->until != FOREVER || !command_line_read(process->pid, arguments))
        return false;
    /* What was read may be of the next program to have this PID. */
    identities->catch_up(identities->context);
    return process->until == FOREVER;
}

static struct span last_known_arguments(struct identities *identities,
                                        const struct process *process, byte_vector *storage)
{
    for (int i = 0; process && i < MOST_FORKS_BACK; i++) {
        if (process->identity.arguments.count)
            return span_of(&process->identity.arguments);
        if (i && read_arguments(identities, process, storage))
            return span_of(storage);
        pid_t parent = process->is_fork ? process->ancestors.pids[0] : 0;
        process = parent ? processes_find(identities->processes, parent, process->since) : NULL;
    }
    return (struct span){0};
}

static void describe(struct identities *identities, struct identity *identity,
                     struct span arguments, const struct sample_record *record)
{
    char name[TASK_NAME_SIZE] = "";
    memcpy(name, record->process_name, TASK_NAME_SIZE - 1);
    memcpy(identity->task_name, record->process_name, TASK_NAME_SIZE);
    identity->version = ++identities->last_version;
    free(identity->service);
    identity->service = service_name(arguments, name);
    identity->is_match = process_matches(&identities->match, arguments, identity->service, name);
    free(TAKE(identity->command_line, NULL));
    arguments.size = MIN(arguments.size, MAX_ARGUMENT_BYTES);
    if (identities->options->keeps_command_lines)
        identity->command_line = command_line_text(arguments);
}

static void refresh(struct identities *identities, struct process *process,
                    const struct sample_record *record, bool must_describe)
{
    struct identity *identity = &process->identity;
    AUTO_VECTOR byte_vector arguments = {0};
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (read_arguments(identities, process, &arguments)) {
        identity->read_at = now;
        describe(identities, identity, span_of(&arguments), record);
        keep_arguments(identity, span_of(&arguments));
    } else if (must_describe) {
        describe(identities, identity, last_known_arguments(identities, process, &arguments),
                 record);
    }
    identity->read_again_at =
        now + MIN(MAX((now - process->since) / 2, SHORTEST_PAUSE), LONGEST_PAUSE);
}

static const struct identity *identify(struct identities *identities, struct process *process,
                                       const struct sample_record *record)
{
    if (!process) {
        describe(identities, &identities->stray, (struct span){0}, record);
        return &identities->stray;
    }
    const struct identity *identity = &process->identity;
    bool is_outdated = !identity->read_again_at ||
                       memcmp(identity->task_name, record->process_name, TASK_NAME_SIZE) != 0;
    /* Every CPU's idle task has PID 0, and a name of its own. */
    if (!record->pid && !identity->read_again_at)
        refresh(identities, process, record, true);
    else if (record->pid &&
             (is_outdated || (int64_t)record->header.time >= identity->read_again_at))
        refresh(identities, process, record, is_outdated);
    return identity;
}

const struct identity *identities_find(struct identities *identities,
                                       const struct sample_record *record)
{
    return identify(identities,
                    processes_find(identities->processes, record->pid, record->header.time),
                    record);
}

bool identities_admit(struct identities *identities, const struct sample_record *record)
{
    if (!identities->options->targets.match)
        return true;
    struct process *process =
        processes_find(identities->processes, record->pid, record->header.time);
    if (identify(identities, process, record)->is_match)
        return true;
    if (!process || (int64_t)record->header.time - process->since < SETTLED_AGE)
        return false;
    __u32 *slot = &identities->maps->refused_pids[record->pid % REFUSED_PID_SLOTS];
    __atomic_store_n(slot, record->pid, __ATOMIC_SEQ_CST);
    /* BPF takes the refusal back at an exec, but one may have come just before it. */
    identities->catch_up(identities->context);
    if (process->until != FOREVER)
        PUBLISH(*slot, 0);
    return false;
}

void identities_reconsider(struct identities *identities)
{
    for (size_t i = 0; identities->options->targets.match && i < REFUSED_PID_SLOTS; i++)
        PUBLISH(identities->maps->refused_pids[i], 0);
}
