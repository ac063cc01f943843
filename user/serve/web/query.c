#include "serve/web/query.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/labels.h"

#define CGROUP_MOUNT "/sys/fs/cgroup/"
/* History that ends later than this after a request was made before the clock was set back. */
#define LONGEST_LEAD (5 * SECOND)

enum {
    KEPT_NAME_LENGTH = 15 /* by the kernel */
};

static int add_pids(struct query *query, const char *text, struct error *error)
{
    for (char *end;; text = end + 1) {
        long pid = strtol(text, &end, 10);
        if (end == text || pid < 0 || pid > INT_MAX || (*end && *end != ','))
            return error_set(error, -EINVAL, "expected numbers such as 1234 or 1234,5678");
        vector_push(&query->pids, pid);
        if (!*end)
            return 0;
    }
}

/* As in Go, what is not a positive integer counts as not given. */
static int set_seconds(struct query *query, const char *text, struct error *error)
{
    char *end;
    long long seconds = strtoll(text, &end, 10);
    query->seconds = *end ? 0 : MAX(seconds, 0);
    if (query->seconds > MOST_SECONDS)
        return error_set(error, -ERANGE, "the limit is %d; for longer, use from=-10m",
                         MOST_SECONDS);
    return 0;
}

static int set_moment(struct moment *moment, char *text, struct error *error)
{
    /* A zone's '+' that was not escaped arrives as a space. */
    char *space = strchr(text, 'T') ? strchr(text, ' ') : NULL;
    if (space)
        *space = '+';
    return moment_parse(text, moment, error);
}

static int set_parameter(struct query *query, const char *key, char *value, struct error *error)
{
    const struct {
        const char *key;
        struct moment *moment;
    } moments[] = {{"from", &query->range.from},
                   {"to", &query->range.to},
                   {"base_from", &query->base.from},
                   {"base_to", &query->base.to}};
    for (size_t i = 0; i < ARRAY_COUNT(moments); i++)
        if (strcmp(key, moments[i].key) == 0)
            return set_moment(moments[i].moment, value, error);
    if (strcmp(key, "seconds") == 0)
        return set_seconds(query, value, error);
    if (strcmp(key, "pid") == 0)
        return add_pids(query, value, error);
    if (strcmp(key, "comm") == 0)
        vector_push(&query->names, value);
    if (strcmp(key, "process") == 0)
        vector_push(&query->processes, value);
    if (strcmp(key, "service") == 0)
        vector_push(&query->services, value);
    if (strcmp(key, "cgroup") == 0)
        vector_push(&query->cgroups, value);
    return 0;
}

int query_init(struct query *query, struct evhttp_request *request, struct error *error)
{
    *query = (struct query){.now = clock_read(CLOCK_REALTIME)};
    TAILQ_INIT(&query->parameters);
    const char *text = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    if (text && evhttp_parse_query_str(text, &query->parameters) < 0)
        return error_set(error, -EINVAL, "expected parameters as NAME=VALUE&NAME=VALUE");
    for (struct evkeyval *each = query->parameters.tqh_first; each; each = each->next.tqe_next) {
        struct error cause;
        int result = set_parameter(query, each->key, each->value, &cause);
        if (result < 0)
            return error_set(error, result, "%s=%.100s: %s", each->key, each->value, cause.message);
    }
    return 0;
}

void query_deinit(struct query *query)
{
    evhttp_clear_headers(&query->parameters);
    vector_deinit(&query->pids);
    vector_deinit(&query->names);
    vector_deinit(&query->processes);
    vector_deinit(&query->services);
    vector_deinit(&query->cgroups);
}

const char *query_text(const struct query *query, const char *name)
{
    return evhttp_find_header(&query->parameters, name) ?: "";
}

int query_resolve(const struct query *query, struct moment_range range, struct stretch held,
                  struct stretch *resolved, struct error *error)
{
    int64_t start = moment_resolve(range.from, held.start, query->now);
    int64_t end = moment_resolve(range.to, held.start, query->now);
    int64_t length = query->seconds * SECOND;
    if (length && !start)
        start = MAX(end - length, 0);
    int64_t latest = held.end > query->now + LONGEST_LEAD ? held.end : query->now;
    if (length && !end && start < latest)
        end = start + length;
    *resolved = (struct stretch){start, MIN(end ?: latest, latest)};
    if (start >= resolved->end)
        return error_set(error, -EINVAL, "'from' must come before 'to', and lie in the past");
    return 0;
}

static bool is_within_cgroup(const char *path, const char *ancestor)
{
    if (starts_with(ancestor, CGROUP_MOUNT))
        ancestor += strlen(CGROUP_MOUNT);
    path += strspn(path, "/");
    ancestor += strspn(ancestor, "/");
    size_t length = strlen(ancestor);
    while (length && ancestor[length - 1] == '/')
        length--;
    return !length || (strncmp(path, ancestor, length) == 0 && strchr("/", path[length]));
}

static bool is_among(const text_vector *names, const char *name, size_t compared_length)
{
    bool is_found = !names->count;
    vector_for_each(each, names)
        is_found |= strncmp(*each, name, compared_length) == 0;
    return is_found;
}

bool query_selects(const void *query_pointer, const struct profile *profile, uint32_t labels)
{
    const struct query *query = query_pointer;
    bool has_pid = !query->pids.count;
    vector_for_each(pid, &query->pids)
        has_pid |= label_number(profile, labels, LABEL_PID) == (int64_t)*pid;
    bool has_name = !query->names.count;
    vector_for_each(name, &query->names)
        has_name |=
            strncmp(*name, label_text(profile, labels, LABEL_PROCESS), KEPT_NAME_LENGTH) == 0 ||
            strncmp(*name, label_text(profile, labels, LABEL_THREAD), KEPT_NAME_LENGTH) == 0;
    bool has_cgroup = !query->cgroups.count;
    vector_for_each(cgroup, &query->cgroups)
        has_cgroup |= is_within_cgroup(label_text(profile, labels, LABEL_CGROUP), *cgroup);
    const char *service = profile_string(profile, piece_service_of(profile, labels));
    return has_pid && has_name && has_cgroup &&
           is_among(&query->processes, label_text(profile, labels, LABEL_PROCESS),
                    KEPT_NAME_LENGTH) &&
           is_among(&query->services, service, PIECE_LONGEST_SERVICE);
}

enum exactness query_exactness(const struct query *query)
{
    if (strcmp(query_text(query, "exact"), "1") == 0)
        return EXACT_STACKS;
    if (query->pids.count)
        return EXACT_BY_PID;
    if (query->names.count)
        return EXACT_BY_THREAD;
    bool is_filtered = query->processes.count || query->services.count || query->cgroups.count;
    return is_filtered ? EXACT_BY_PROCESS : EXACT_TOTAL;
}

const char *query_sample_type(const struct query *query)
{
    return evhttp_find_header(&query->parameters, "sample_type");
}
