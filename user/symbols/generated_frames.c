#include "symbols/generated_frames.h"

#include <errno.h>

#include "base/log.h"
#include "symbols/file_frames.h"
#include "symbols/jit/jit_trust.h"

#define CPU_TIME_LIMIT (30 * SECOND)

enum {
    QUESTIONS_AT_ONCE = 8192,
    MOST_COMPLAINTS = 1024,
};

struct question {
    uint64_t frame;
    int64_t time;
};

static void close_files(struct generated_frames *generated)
{
    target_file_release(TAKE(generated->perf_map, NULL));
    target_file_release(TAKE(generated->jitdump, NULL));
}

void generated_frames_deinit(struct generated_frames *generated)
{
    close_files(generated);
    interner_deinit(&generated->questions);
    vector_deinit(&generated->locations);
}

uint32_t generating_process(const struct recording *recording, uint32_t frame)
{
    const struct recorded_mapping *mapping = recording_mapping_of(recording, frame);
    return mapping && mapping->is_generated ? mapping->process : NO_PROCESS;
}

static void complain(struct generated_frames *generated, const struct recorded_process *process,
                     const char *path, const char *objection)
{
    if (interner_count(generated->complaints) >= MOST_COMPLAINTS)
        interner_deinit(generated->complaints);
    AUTO_FREE char *subject = must_format("%s for process %d", path, process->pid);
    uint32_t count = interner_count(generated->complaints);
    if (interner_add_text(generated->complaints, subject) == count)
        log_warning("not using %s: %s", subject, objection);
}

static struct target_file *open_trusted(struct generated_frames *generated,
                                        const struct recorded_process *process, const char *path)
{
    if (!path[0])
        return NULL;
    CLEANUP(opened_file_deinit)
    struct opened_file opened =
        naming_link_open(generated->link, OPEN_ANY_FILE, process->root, path);
    const char *objection = opened.result == -ENOENT
                                ? NULL
                                : jit_file_objection(&opened, process->user, process->start_time);
    if (objection)
        complain(generated, process, path, objection);
    return objection ? NULL : TAKE(opened.file, NULL);
}

static void open_files(struct generated_frames *generated, uint32_t index)
{
    if (TAKE(generated->open_process, index + 1) == index + 1)
        return;
    close_files(generated);
    const struct recorded_process *process = &generated->recording->processes.items[index];
    AUTO_FREE char *map_path = must_format("/tmp/perf-%d.map", process->inner_pid);
    generated->perf_map = open_trusted(generated, process, map_path);
    generated->jitdump = open_trusted(
        generated, process, interner_data(&generated->recording->strings, process->jitdump_path));
}

void generated_frames_begin(struct generated_frames *generated)
{
    interner_deinit(&generated->questions);
    generated->locations.count = 0;
}

bool generated_frames_ask(struct generated_frames *generated, uint32_t frame, int64_t time)
{
    interner_add(&generated->questions, &(struct question){frame, time}, sizeof(struct question));
    return interner_count(&generated->questions) < QUESTIONS_AT_ONCE;
}

static const struct question *question_at(const struct generated_frames *generated, size_t index)
{
    return interner_data(&generated->questions, index);
}

/* For the next question. `named` is NULL for code without a name. */
static struct frame_location add_location(struct generated_frames *generated,
                                          const struct symbol_frame *named, bool has_lines)
{
    uint32_t frame = question_at(generated, generated->locations.count)->frame;
    uint64_t address = recording_frame(generated->recording, frame)->id;
    AUTO_FREE char *bare_name = offset_name(MAPPING_JIT, address);
    struct symbol_frame found = {.name = bare_name, .system_name = "", .file = ""};
    if (named)
        found = *named;
    unsigned flags =
        MAPPING_HAS_FUNCTIONS | (has_lines ? MAPPING_HAS_FILENAMES | MAPPING_HAS_LINE_NUMBERS : 0);
    uint32_t mapping = add_recorded_mapping(
        generated->profile, recording_mapping_of(generated->recording, frame), MAPPING_JIT, flags);
    return location_of_frames(generated->profile, mapping, address, &(symbol_frames){&found, 1, 1},
                              named);
}

static int ask_worker(struct generated_frames *generated, const struct recorded_process *process,
                      struct received *reply)
{
    struct message *request = &generated->link->request;
    struct jit_request asked = {process->start_time, process->pid, generated->perf_map != NULL,
                                generated->jitdump != NULL};
    message_begin(request, NAME_GENERATED_CODE);
    message_put(request, &asked);
    if (generated->perf_map)
        message_put_descriptor(request, generated->perf_map->envelope);
    if (generated->jitdump)
        message_put_descriptor(request, generated->jitdump->envelope);
    for (uint32_t i = 0; i < interner_count(&generated->questions); i++) {
        const struct question *question = question_at(generated, i);
        struct jit_query query = {recording_frame(generated->recording, question->frame)->id,
                                  question->time};
        message_put(request, &query);
    }
    return naming_link_ask_once(generated->link, generated->jitdump ?: generated->perf_map,
                                CPU_TIME_LIMIT, reply);
}

static int take_names(struct generated_frames *generated, struct cursor *reply)
{
    bool has_lines = cursor_u8(reply);
    AUTO_VECTOR VECTOR(struct frame_location) by_number = {0};
    while (generated->locations.count < interner_count(&generated->questions)) {
        uint32_t number = cursor_u32(reply);
        struct symbol_frame frame;
        bool is_named = number == by_number.count && cursor_u8(reply);
        if (is_named)
            frame = symbol_frame_take(reply);
        if (reply->failed || number > by_number.count)
            return worker_reject(&generated->link->worker);
        if (number == by_number.count)
            vector_push(&by_number, add_location(generated, is_named ? &frame : NULL, has_lines));
        vector_push(&generated->locations, by_number.items[number]);
    }
    return 0;
}

void generated_frames_name(struct generated_frames *generated, uint32_t index)
{
    const struct recorded_process *process = &generated->recording->processes.items[index];
    if (generated->link)
        open_files(generated, index);
    const struct target_file *file = generated->jitdump ?: generated->perf_map;
    struct received reply;
    int result =
        file ? ask_worker(generated, process, &reply) ?: take_names(generated, &reply.body) : 0;
    if (result < 0) {
        complain(generated, process, file->path, worker_failure_text(result));
        close_files(generated);
    }
    while (generated->locations.count < interner_count(&generated->questions))
        vector_push(&generated->locations, add_location(generated, NULL, false));
}

struct frame_location generated_frames_find(const struct generated_frames *generated,
                                            uint32_t frame, int64_t time)
{
    uint32_t index = 0;
    interner_find(&generated->questions, &(struct question){frame, time}, sizeof(struct question),
                  &index);
    return generated->locations.items[index];
}
