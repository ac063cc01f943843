/* `bpfprof serve`: its options, and starting and ending its processes. */
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/naming.h"
#include "host/invoking_user.h"
#include "serve/address.h"
#include "serve/history_files.h"
#include "serve/inspector.h"
#include "serve/web/web.h"
#include "session/feed.h"
#include "sinks/history/history_sink.h"
#include "sinks/push/bookmark.h"
#include "sinks/push/push_sink.h"
#include "views/amount.h"

#define DEFAULT_ADDRESS "127.0.0.1:6060"
#define SHORTEST_INTERVAL (100 * MILLISECOND)
#define FIELD(name) offsetof(struct serve, name)

enum {
    DEFAULT_RATE = 19,
    FAREWELL_MILLISECONDS = 1000,
    LARGEST_BACKLOG = 8 << 20,
};

struct serve {
    struct session_options session;
    struct web_options web;
    struct push_options push;
    struct address address;
    bool has_no_listener;
    const char *directory;
    const char *token_path;
    bool has_no_auth;

    struct store store;
    struct summarizer summarizer;
    struct recordings recordings;
    int bookmark_file;
    struct push_sink pushing;
};

static void serve_deinit(struct serve *serve)
{
    session_options_deinit(&serve->session);
    access_deinit(&serve->web.access);
    summarizer_stop(&serve->summarizer);
    store_deinit(&serve->store);
    push_options_deinit(&serve->push);
}

static int set_address(void *field, const char *argument, struct error *error)
{
    struct serve *serve = field;
    serve->has_no_listener = strcmp(argument, "none") == 0;
    return serve->has_no_listener ? 0 : address_parse(argument, &serve->address, error);
}

/* Units go by 1,024, as in all that bpfprof prints. */
static int set_size(void *field, const char *argument, struct error *error)
{
    static const char *const spellings[][3] = {{"", "B", "B"},
                                               {"K", "KB", "KiB"},
                                               {"M", "MB", "MiB"},
                                               {"G", "GB", "GiB"},
                                               {"T", "TB", "TiB"}};
    char *unit;
    double size = strtod(argument, &unit);
    unit += *unit == ' ';
    for (size_t power = 0; power < ARRAY_COUNT(spellings); power++, size *= 1024) {
        for (size_t i = 0; i < ARRAY_COUNT(*spellings); i++) {
            if (strcasecmp(unit, spellings[power][i]) == 0 && size >= 4096 && size < 0x1p62) {
                *(uint64_t *)field = (uint64_t)size;
                return 0;
            }
        }
    }
    return error_set(error, -EINVAL, "expected a size of at least 4KB, such as 500MB or 2GB");
}

static const struct option_spec history_specs[] = {
    {"dir", 0, "DIR", "keep history here, as pprof files; without it, a little is kept in memory",
     option_set_text, FIELD(directory)},
    {"interval", 0, "DURATION", "the time in each file (10s)", option_set_duration,
     FIELD(web.interval)},
    {"retain", 0, "DURATION", "delete history that is older (24h)", option_set_duration,
     FIELD(web.retention)},
    {"max-size", 0, "SIZE", "delete old intervals, then summaries, to stay within this (1GB)",
     set_size, FIELD(web.size_limit)},
    {0},
};

static const struct option_spec http_specs[] = {
    {"listen", 0, "ADDRESS:PORT",
     "where to listen (" DEFAULT_ADDRESS
     "), or none; any but loopback needs --token-file or --no-auth",
     set_address, 0},
    {"token-file", 0, "FILE", "ask for this file's text, as a bearer token or a Basic password",
     option_set_text, FIELD(token_path)},
    {"no-auth", 0, NULL, "let anyone who can connect read profiles", option_set_flag,
     FIELD(has_no_auth)},
    {"allow-host", 0, "NAME",
     "answer to this name too, besides addresses, localhost and the host's own; can be repeated",
     option_append_text, FIELD(web.access.hosts)},
    {0},
};

static int parse(struct serve *serve, int argc, char **argv)
{
    const struct command_line line = {
        .command = "serve",
        .synopsis = "[OPTION...] [-p PID[,PID...] | -t TID[,TID...] | -a]",
        .description =
            "Samples all the time, 19 times a second unless -F says otherwise, and answers\n"
            "over HTTP for any moment that it still holds.",
        .examples = "Examples:\n"
                    "  sudo bpfprof serve --dir history\n"
                    "  go tool pprof 'http://localhost:6060/debug/pprof/profile?from=-10m'\n"
                    "  bpfprof report history --from -15m --to -5m",
        .groups = (const struct option_group[]){{"History", history_specs, serve},
                                                {"HTTP", http_specs, serve},
                                                push_option_group(&serve->push),
                                                push_backlog_option_group(&serve->push),
                                                target_option_group(&serve->session),
                                                sampling_option_group(&serve->session),
                                                naming_option_group(&serve->session.naming),
                                                {0}},
    };
    return options_parse(&line, argc, argv, NULL);
}

static int check(struct serve *serve)
{
    if (serve->has_no_listener && !serve->directory && !serve->push.url_text)
        return usage_error("serve", "with --listen none, give --dir or --push");
    if (serve->token_path && serve->has_no_auth)
        return usage_error("serve", "give only one of --token-file and --no-auth");
    if (!serve->has_no_listener && !address_is_loopback(&serve->address) && !serve->token_path &&
        !serve->has_no_auth)
        return usage_error("serve", "other hosts can reach %s, so give --token-file or --no-auth",
                           address_format(&serve->address).text);
    if (serve->web.interval < SHORTEST_INTERVAL)
        return usage_error("serve", "--interval must be at least 100ms");
    if (serve->web.retention < serve->web.interval)
        return usage_error("serve", "--retain must be at least as long as --interval");
    return push_options_check(&serve->push, "serve")
               ?: session_options_check(&serve->session, "serve");
}

static int open_files(struct serve *serve, struct error *error)
{
    int result;
    if (serve->token_path &&
        (result = access_read_token(&serve->web.access, serve->token_path, error)) < 0)
        return result;
    if (!serve->directory)
        return 0;
    const struct store_options options = {serve->directory, serve->web.retention,
                                          serve->web.size_limit, RECORDINGS_FILE};
    if ((result = store_init(&serve->store, &options, error)) < 0)
        return result;
    recordings_parse(&serve->recordings,
                     (struct span){serve->store.notes.items, serve->store.notes.count});
    if (serve->push.url_text && (serve->bookmark_file = bookmark_open(serve->store.directory)) < 0)
        log_warning("cannot open %s/" BOOKMARK_FILE ", so a restart will not catch up: %s",
                    serve->directory, strerror(-serve->bookmark_file));
    return 0;
}

/* Under sudo, no option may reach a file that the user could not. */
static int open_files_as_user(struct serve *serve, struct error *error)
{
    CLEANUP(user_rights_release) struct user_rights rights;
    int result = user_rights_assume(&rights);
    if (result < 0)
        return error_set(error, result, "cannot act as the user who ran sudo: %s",
                         strerror(-result));
    struct error cause;
    if ((result = open_files(serve, &cause)) == 0)
        return 0;
    return error_set(error, result, "%s%s", cause.message,
                     result == -EACCES && rights.assumed
                         ? "; under sudo, choose a path that you could use without it"
                         : "");
}

static int start_file_server(struct history_file_server *file_server, const struct link *link,
                             int directory, struct error *error)
{
    CLEANUP(user_rights_release) struct user_rights rights;
    int result =
        user_rights_assume(&rights) ?: history_file_server_start(file_server, link, directory);
    return result < 0 ? error_set(error, result, "cannot start a thread: %s", strerror(-result))
                      : 0;
}

static void announce(const struct serve *serve)
{
    if (serve->push.url_text)
        log_info("pushing to %s every %s", serve->push.url.shown,
                 amount_of_time(serve->web.interval).text);
    if (!serve->has_no_listener)
        log_info("serving on http://%s/, with history in %s", address_format(&serve->address).text,
                 serve->directory ?: "memory only (--dir keeps it)");
    else if (serve->directory)
        log_info("keeping history in %s", serve->directory);
}

static int feed_sinks(struct serve *serve, struct session *session, const struct link *link,
                      struct error *error)
{
    announce(serve);
    CLEANUP(history_sink_deinit) struct history_sink history;
    struct sink *sinks[] = {history_sink_init(&history, session, link,
                                              serve->directory ? &serve->store : NULL,
                                              &serve->summarizer, serve->web.interval),
                            serve->push.url_text ? &serve->pushing.sink : NULL, NULL};
    session_feed(session, sinks);
    push_sink_finish(&serve->pushing);
    if (history.has_lost_web || serve->pushing.has_lost_pusher)
        return error_set(error, -EPIPE, "the %s has died; what was sampled is saved",
                         history.has_lost_web ? "web process" : "pusher");
    log_info(session_was_signalled(session) ? "stopped" : "stopped: the targets have exited");
    return 0;
}

static int sample(struct serve *serve, const struct link *link, struct error *error)
{
    /* Left to itself, malloc raises both after a large block, and then keeps megabytes for good. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 10);
    struct session *session;
    int result = session_start(&serve->session, &session, error);
    if (result < 0)
        return result;
    struct history_file_server for_web = {0};
    struct history_file_server for_pusher = {0};
    if (serve->directory && !serve->has_no_listener)
        result = start_file_server(&for_web, link, serve->store.directory, error);
    if (serve->directory && serve->push.url_text && result == 0)
        result =
            start_file_server(&for_pusher, &serve->pushing.link, serve->store.directory, error);
    struct inspector *inspector = NULL;
    if (!serve->has_no_listener && result == 0)
        result = inspector_start(&serve->session, link->inspector_socket, &inspector, error);
    if (result == 0)
        result = feed_sinks(serve, session, link, error);
    inspector_stop(inspector);
    history_file_server_stop(&for_web);
    history_file_server_stop(&for_pusher);
    session_finish(session);
    return result;
}

/* It gets a moment to tell waiting clients. Its end of the link closes when it exits. */
static void end_web(pid_t pid, const struct link *link)
{
    shutdown(link->socket, SHUT_WR);
    poll(&(struct pollfd){.fd = link->socket}, 1, FAREWELL_MILLISECONDS);
    if (kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

static int sample_with_web(struct serve *serve, int *listener, struct error *error)
{
    serve->web.has_directory = serve->directory;
    serve->web.rate = serve->session.capture.rate;
    serve->web.push = serve->pushing.status;
    CLEANUP(link_close) struct link link;
    pid_t web = web_start(&serve->web, &serve->recordings, *listener, &link, error);
    if (web < 0)
        return web;
    close_descriptor(listener);
    int result = sample(serve, &link, error);
    end_web(web, &link);
    return result;
}

static int start_pushing(struct serve *serve)
{
    const struct pusher_schedule schedule = {
        .interval = serve->web.interval,
        .backlog_size = MIN(serve->web.size_limit, LARGEST_BACKLOG),
        .has_files = serve->directory,
        .bookmark_file = serve->bookmark_file,
    };
    int status = push_sink_start(&serve->pushing, &serve->push, &schedule);
    close_descriptor(&serve->bookmark_file);
    return status;
}

/* Returns the exit status. */
static int run(struct serve *serve)
{
    struct error error;
    AUTO_CLOSE int listener = serve->has_no_listener ? -1 : address_listen(&serve->address, &error);
    int result =
        listener < 0 && !serve->has_no_listener ? listener : open_files_as_user(serve, &error);
    if (result == 0 && serve->directory)
        result = summarizer_start(&serve->summarizer, &error);
    if (result == 0 && serve->push.url_text && start_pushing(serve))
        return EXIT_FAILED;
    if (result == 0)
        result = serve->has_no_listener ? sample(serve, &(struct link){.socket = -1}, &error)
                                        : sample_with_web(serve, &listener, &error);
    if (result < 0)
        log_error("%s", error.message);
    return result < 0 ? EXIT_FAILED : 0;
}

int serve_command(int argc, char **argv)
{
    CLEANUP(serve_deinit)
    struct serve serve = {
        .web = {.interval = 10 * SECOND, .retention = 24 * 3600 * SECOND, .size_limit = 1 << 30},
        .store.directory = -1,
        .bookmark_file = -1,
    };
    session_options_init(&serve.session, DEFAULT_RATE);
    serve.session.capture.is_timed = true;
    address_parse(DEFAULT_ADDRESS, &serve.address, NULL);
    int status = parse(&serve, argc, argv);
    if (status != OPTIONS_PARSED || (status = check(&serve)))
        return status;
    /* Neither a closed log nor a limit on file size is a reason to stop sampling. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return run(&serve);
}
