#include "serve/inspector.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "observe/observation.h"
#include "observe/observed_process.h"
#include "profile/formats/pprof.h"
#include "serve/link.h"
#include "serve/web/query.h"
#include "sources/go/served.h"
#include "sources/go/survey.h"
#include "sources/source.h"
#include "symbols/namer.h"
#include "views/json.h"

enum {
    /* Lists have places of their own, so that long profiles do not hold up the home page. */
    MOST_LISTS = 2,
    MOST_PROFILES = 4,
    LOOKS_IN_A_SECOND = 99,
};

struct inspection {
    const struct inspector *inspector;
    struct inspection_request request;
    pthread_t thread;
    bool has_thread;
    _Atomic bool is_done;
    int cancelled; /* an eventfd */
};

struct inspector {
    const struct session_options *options;
    int socket;
    int64_t started_at;
    pthread_t thread;
    struct inspection inspections[MOST_LISTS + MOST_PROFILES];
};

/* The number of a named target that has exited may be another process's by now. */
static bool has_reused_number(const struct inspector *inspector, pid_t pid)
{
    if (procfs_start_time(pid) - clock_unix_offset() <= inspector->started_at)
        return false;
    const struct capture_targets *targets = &inspector->options->capture.targets;
    vector_for_each(named, &targets->pids)
        if (*named == pid)
            return true;
    return false;
}

static bool is_target(const struct inspector *inspector, uint64_t wanted)
{
    CLEANUP(cgroups_deinit) struct cgroups cgroups = {0};
    AUTO_VECTOR pid_vector pids = {0};
    struct task_status status;
    observed_processes_list(&inspector->options->capture.targets, &cgroups, &pids);
    vector_for_each(pid, &pids)
        if ((uint64_t)*pid == wanted)
            return procfs_read_status(*pid, &status) == 0 && !has_reused_number(inspector, *pid);
    return false;
}

/* The GoProcess list of home/go.js. */
static int write_list(const struct inspector *inspector, FILE *stream)
{
    const struct capture_options *options = &inspector->options->capture;
    struct go_survey survey = go_survey(&options->targets);
    const char *separator = "";
    fputc('[', stream);
    vector_for_each(program, &survey.programs) {
        if (has_reused_number(inspector, program->pid))
            continue;
        CLEANUP(observed_process_deinit) struct observed_process process;
        observed_process_init(&process, program->pid, options);
        fprintf(stream,
                "%s{\"pid\":%d,\"release\":%u,\"samplesHeap\":%s,\"name\":", TAKE(separator, ","),
                program->pid, program->release, program->samples_heap ? "true" : "false");
        json_write_string(stream, process.service ?: process.name);
        fputc('}', stream);
    }
    fputc(']', stream);
    vector_deinit(&survey.programs);
    return 0;
}

/* Returns NULL if it has failed. */
static struct recording *observe(const struct inspection *inspection,
                                 const struct capture_options *options, struct error *error)
{
    struct observation *observation;
    if (observation_start(options->source->observer, options, &observation, error) < 0)
        return NULL;
    AUTO_CLOSE int target_exit = syscall(SYS_pidfd_open, options->targets.pids.items[0], 0);
    struct pollfd endings[] = {{.fd = inspection->cancelled, .events = POLLIN},
                               {.fd = target_exit, .events = POLLIN}};
    poll(endings, ARRAY_COUNT(endings), (int)(options->duration / MILLISECOND));
    observation_stop(observation);
    struct recording *recording = observation_take(observation);
    if (observation_finish(observation, error) == 0)
        return recording;
    recording_destroy(recording);
    return NULL;
}

static int write_named(const struct inspector *inspector, const struct capture_options *options,
                       const struct recording *recording, FILE *stream)
{
    CLEANUP(profile_deinit) struct profile profile;
    source_init_profile(options, &profile);
    profile.time = recording->start + recording->unix_offset;
    profile.duration = options->duration ? recording->end - recording->start : 0;
    /* Owners are looked up on the main thread alone. */
    struct naming_options naming = inspector->options->naming;
    naming.owners = NULL;
    struct namer *namer = namer_create(&naming);
    namer_add(namer, recording, &profile);
    namer_destroy(namer);
    return pprof_write(&profile, &(struct pprof_write_options){.gzip = true}, stream);
}

static int write_profile(const struct inspection *inspection, FILE *stream,
                         struct inspection_answer *answer)
{
    const struct inspection_request *request = &inspection->request;
    const struct served_profile *served =
        &go_served_profiles[request->profile % GO_SERVED_PROFILE_COUNT];
    pid_t pid = (pid_t)request->pid;
    const struct capture_options options = {
        .targets.pids = {.items = &pid, .count = 1},
        .source = request->seconds ? served->over_time : served->snapshot,
        .rate = LOOKS_IN_A_SECOND,
        .duration = (int64_t)(request->seconds % (MOST_SECONDS + 1)) * SECOND,
        .keeps_command_lines = inspection->inspector->options->capture.keeps_command_lines,
    };
    if (!options.source)
        return error_set(&answer->error, -EINVAL, "there is no such profile");
    if (!is_target(inspection->inspector, request->pid))
        return error_set(&answer->error, -ESRCH, "no process %d is among this server's targets",
                         pid);
    CLEANUP(observed_process_deinit) struct observed_process process;
    observed_process_init(&process, pid, &options);
    snprintf(answer->process, sizeof(answer->process), "%s", process.service ?: process.name);
    struct recording *recording = observe(inspection, &options, &answer->error);
    int result =
        recording ? write_named(inspection->inspector, &options, recording, stream) : -ENODATA;
    recording_destroy(recording);
    return result;
}

static void *inspect(void *context)
{
    struct inspection *inspection = context;
    const struct inspector *inspector = inspection->inspector;
    struct inspection_answer answer = {inspection->request.serial, -ENOMEM,
                                       .error = {"there is no room for the answer"}};
    int file = memfd_create("bpfprof-inspection", MFD_CLOEXEC);
    AUTO_FCLOSE FILE *stream = fdopen(file, "w");
    if (stream)
        answer.result =
            (inspection->request.kind == INSPECT_LIST ? write_list(inspector, stream)
                                                      : write_profile(inspection, stream, &answer))
                ?: fflush(stream);
    else
        close_descriptor(&file);
    malloc_trim(0);
    inspection->is_done = true;
    link_send(inspector->socket, &answer, sizeof(answer), answer.result < 0 ? -1 : file);
    return NULL;
}

static void join(struct inspection *inspection)
{
    if (!TAKE(inspection->has_thread, false))
        return;
    pthread_join(inspection->thread, NULL);
    close_descriptor(&inspection->cancelled);
}

static bool begin(struct inspector *inspector, struct inspection_request request)
{
    bool is_list = request.kind == INSPECT_LIST;
    for (size_t i = is_list ? 0 : MOST_LISTS; i < MOST_LISTS + (is_list ? 0 : MOST_PROFILES); i++) {
        struct inspection *inspection = &inspector->inspections[i];
        if (inspection->has_thread && !inspection->is_done)
            continue;
        join(inspection);
        *inspection = (struct inspection){inspector, request,
                                          .cancelled = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
        inspection->has_thread =
            pthread_create(&inspection->thread, NULL, inspect, inspection) == 0;
        if (!inspection->has_thread)
            close_descriptor(&inspection->cancelled);
        return inspection->has_thread;
    }
    return false;
}

static void take_request(struct inspector *inspector, struct inspection_request request)
{
    if (request.kind == INSPECT_CANCEL) {
        for (size_t i = 0; i < ARRAY_COUNT(inspector->inspections); i++) {
            const struct inspection *inspection = &inspector->inspections[i];
            if (inspection->has_thread && inspection->request.serial == request.serial)
                eventfd_write(inspection->cancelled, 1);
        }
    } else if (!begin(inspector, request)) {
        const struct inspection_answer refusal = {
            request.serial, -EBUSY, .error = {"too many Go profiles are being taken; try again"}};
        link_send(inspector->socket, &refusal, sizeof(refusal), -1);
    }
}

static void *take_requests(void *context)
{
    struct inspector *inspector = context;
    pthread_setname_np(pthread_self(), "bpfprof-inspect");
    struct inspection_request request;
    for (int result; (result = link_receive(inspector->socket, &request, sizeof(request), true,
                                            NULL)) != -EPIPE;)
        if (result == 0)
            take_request(inspector, request);
    for (size_t i = 0; i < ARRAY_COUNT(inspector->inspections); i++) {
        if (inspector->inspections[i].has_thread)
            eventfd_write(inspector->inspections[i].cancelled, 1);
        join(&inspector->inspections[i]);
    }
    return NULL;
}

int inspector_start(const struct session_options *options, int socket, struct inspector **inspector,
                    struct error *error)
{
    struct inspector *created = must_calloc(1, sizeof(*created));
    *created = (struct inspector){options, socket, .started_at = clock_read(CLOCK_MONOTONIC)};
    int result = -pthread_create(&created->thread, NULL, take_requests, created);
    if (result < 0) {
        free(created);
        return error_set(error, result, "cannot start a thread: %s", strerror(-result));
    }
    *inspector = created;
    return 0;
}

void inspector_stop(struct inspector *inspector)
{
    if (!inspector)
        return;
    shutdown(inspector->socket, SHUT_RD);
    pthread_join(inspector->thread, NULL);
    free(inspector);
}
