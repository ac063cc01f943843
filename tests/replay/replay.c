/*
 * usage: replay TAPE >PROFILE
 * Plays a tape through the real pipeline and its workers, with no privileges, and writes pprof. The
 * files that the targets had mapped must still be in place.
 */
#include <inttypes.h>

#include "base/file.h"
#include "profile/formats/pprof.h"
#include "sandbox/spawner.h"
#include "support/fake_kernel.h"
#include "tape.h"

enum {
    EVENT_RING_SIZE = 16 << 20
};

struct entry {
    const struct tape_entry *header;
    struct span bytes;
    int64_t time; /* of a task event, its own */
};

typedef VECTOR(struct entry) entry_vector;

struct player {
    struct target_reader reader; /* first, so that it leads back here */
    entry_vector entries;
    size_t next_entry;
    entry_vector task_events; /* in order of time */
    size_t next_task_event;
    entry_vector attachments;
    struct table space_versions; /* from the tape's numbers to this run's */
    struct tape_run run;
    struct fake_kernel *kernel;
};

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)left)->time, ((const struct entry *)right)->time);
}

static void load(struct player *player, const byte_vector *tape)
{
    struct cursor cursor = cursor_at((struct span){tape->items, tape->count}, 0);
    const struct tape_entry *header;
    while ((header = (const void *)cursor_bytes(&cursor, sizeof(*header)).data)) {
        struct entry entry = {header, cursor_bytes(&cursor, header->size), header->time};
        cursor_bytes(&cursor, -header->size % 8);
        if (!entry.bytes.data)
            break;
        if (header->kind == TAPE_RUN) {
            memcpy(&player->run, entry.bytes.data, sizeof(player->run));
        } else if (header->kind == TAPE_TASK_EVENT) {
            memcpy(&entry.time, entry.bytes.data + entry.bytes.size - 8, 8);
            vector_push(&player->task_events, entry);
        } else {
            vector_push(&player->entries, entry);
        }
    }
    vector_sort(&player->task_events, compare_times);
}

static void send_task_events(struct player *player, int64_t until)
{
    for (; player->next_task_event < vector_count_up_to(&player->task_events, time, until);
         player->next_task_event++)
        fake_kernel_send_task_event(player->kernel,
                                    player->task_events.items[player->next_task_event].bytes);
}

/* A sample's reads follow it on the tape. Failing that, the last one before it will do. */
static const struct entry *find_read(const struct player *player, enum tape_entry_kind kind,
                                     pid_t task, uint64_t address)
{
    const struct entry *found = NULL;
    vector_for_each(entry, &player->entries) {
        if (entry->header->kind != kind || entry->header->task != task ||
            entry->header->address != address)
            continue;
        found = entry;
        if (entry >= player->entries.items + player->next_entry)
            break;
    }
    return found;
}

static int read_maps(const struct target_reader *reader, pid_t pid, byte_vector *text,
                     char program[PATH_MAX])
{
    struct player *player = (struct player *)reader;
    const struct entry *entry = find_read(player, TAPE_MAPS, pid, 0);
    if (!entry)
        return -1;
    send_task_events(player, entry->time);
    memcpy(program, entry->bytes.data, PATH_MAX);
    text->count = 0;
    vector_append(text, entry->bytes.data + PATH_MAX, entry->bytes.size - PATH_MAX);
    vector_push(text, 0);
    text->count--;
    return 0;
}

static bool read_page(const struct target_reader *reader, pid_t task, uint64_t address,
                      uint8_t page[TARGET_PAGE_SIZE])
{
    const struct entry *entry = find_read((const struct player *)reader, TAPE_PAGE, task, address);
    return entry && entry->bytes.size && memcpy(page, entry->bytes.data, TARGET_PAGE_SIZE);
}

/* Versions are numbered as workers happen to answer, so this run has other numbers for them. */
static void renumber_space(struct player *player, struct sample_record *record)
{
    if (!record->space_version)
        return;
    struct table_entry *number = table_insert(&player->space_versions, record->space_version);
    const struct space_version *current =
        table_get_pointer(&player->kernel->pipeline.spaces.by_pid, record->pid);
    if (!number->value && current)
        number->value = current->number;
    record->space_version = number->value ?: record->space_version;
}

/* Attachments wait here for their sample: by today's clock, the ring would take them for orphans.
 */
static void play_record(struct player *player, const struct entry *entry)
{
    struct record_header *header = (struct record_header *)entry->bytes.data;
    if (header->type != RECORD_SAMPLE && header->type != RECORD_OF_SOURCE) {
        vector_push(&player->attachments, *entry);
        return;
    }
    send_task_events(player, (int64_t)header->time);
    if (header->type == RECORD_SAMPLE) {
        size_t kept = 0;
        vector_for_each(attachment, &player->attachments)
            if (((const struct record_header *)attachment->bytes.data)->slot == header->slot)
                fake_kernel_send_record(player->kernel, attachment->bytes);
            else
                player->attachments.items[kept++] = *attachment;
        player->attachments.count = kept;
        renumber_space(player, (struct sample_record *)header);
    }
    fake_kernel_send_record(player->kernel, entry->bytes);
}

static bool is_still_asleep(const struct sleeping_thread *thread)
{
    (void)thread;
    return true;
}

static void play_sleeper(struct player *player, const struct entry *entry)
{
    const struct miss_record *miss = (const struct miss_record *)entry->bytes.data;
    const struct sample_record *record = (const struct sample_record *)(miss + 1);
    CLEANUP(raw_sample_deinit) struct raw_sample sample = {0};
    raw_sample_begin(&sample, record, (const uint64_t *)(record + 1));
    sample.miss = miss;
    sample.details =
        span_from(entry->bytes,
                  (const uint8_t *)(sample.user.addresses + sample.user.count) - entry->bytes.data);
    sample.sleeper.is_still_asleep = is_still_asleep;
    send_task_events(player, (int64_t)record->header.time);
    pipeline_add_sleepers(&player->kernel->pipeline, &sample, 1);
}

static void play(struct player *player)
{
    player->kernel->pipeline.time.stopped_at = player->run.stopped_at;
    for (; player->next_entry < player->entries.count; player->next_entry++) {
        const struct entry *entry = &player->entries.items[player->next_entry];
        if (entry->header->kind == TAPE_RECORD)
            play_record(player, entry);
        else if (entry->header->kind == TAPE_SLEEPER)
            play_sleeper(player, entry);
        fake_kernel_drain(player->kernel);
    }
}

static const struct source *find_source(const char *name)
{
    for (const struct source *const *source = sources; *source; source++)
        if (strcmp((*source)->name, name) == 0)
            return *source;
    return NULL;
}

int main(int argc, char **argv)
{
    static struct player player = {.reader = {.read_maps = read_maps, .read_page = read_page}};
    AUTO_VECTOR byte_vector tape = {0};
    if (spawner_start() == 0 && argc == 2 && file_read_path(argv[1], 1U << 30, &tape) == 0)
        load(&player, &tape);
    struct capture_options options = {.source = find_source(player.run.source),
                                      .rate = player.run.rate,
                                      .targets.launched_pid = player.run.launched_pid,
                                      .target_reader = &player.reader};
    if (!options.source) {
        fputs("usage: replay TAPE >PROFILE\n", stderr);
        return 2;
    }
    player.kernel = fake_kernel_create(&options, EVENT_RING_SIZE, player.run.started_at);
    play(&player);

    CLEANUP(profile_deinit) struct profile profile;
    fake_kernel_take_profile(player.kernel, player.run.stopped_at, &profile);
    struct capture_stats stats = pipeline_stats(&player.kernel->pipeline);
    fprintf(stderr, "taken %" PRIu64 ", kept %" PRIu64 ", filtered %" PRIu64 "\n", stats.taken,
            stats.samples, stats.filtered);
    fake_kernel_destroy(player.kernel);
    spawner_stop();
    return pprof_write(&profile, &(struct pprof_write_options){0}, stdout) < 0;
}
