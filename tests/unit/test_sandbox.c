/* Workers that misbehave in each way, and what a worker cannot do. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "sandbox/spawner.h"
#include "sandbox/worker_pool.h"
#include "unit.h"

enum deed {
    ANSWER,
    CRASH,
    SPIN,
    SLEEP,
    HOARD,
    BABBLE,
    TRY_FORBIDDEN_THINGS,
};

enum {
    MEMORY_LIMIT = 64 << 20
};

static bool can_map(size_t size, int protection, int flags)
{
    return mmap(NULL, size, protection, flags | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

/* A bit for each that worked. */
static uint32_t try_forbidden_things(void)
{
    const bool worked[] = {
        open("/etc/passwd", O_RDONLY) >= 0,
        socket(AF_UNIX, SOCK_STREAM, 0) >= 0,
        kill(0, 0) == 0,
        execv("/bin/true", (char *[]){"true", NULL}) == 0,
        can_map(4096, PROT_READ | PROT_EXEC, MAP_PRIVATE),
        can_map(4096, PROT_READ | PROT_WRITE, MAP_SHARED),
        can_map(2UL * MEMORY_LIMIT, PROT_READ | PROT_WRITE, MAP_PRIVATE),
    };
    uint32_t bits = 0;
    for (size_t i = 0; i < ARRAY_COUNT(worked); i++)
        bits |= (uint32_t)worked[i] << i;
    return bits;
}

static uint32_t do_deed(struct channel *channel, enum deed deed)
{
    for (volatile bool is_spinning = deed == SPIN; is_spinning;)
        continue;
    if (deed == CRASH)
        __builtin_trap();
    if (deed == SLEEP)
        channel_receive(channel, -1, &(struct received){0});
    if (deed == HOARD)
        free(must_calloc(2, MEMORY_LIMIT));
    if (deed == BABBLE && write(channel->socket, memset((char[64]){0}, 0xff, 64), 64) < 0)
        return 1;
    return deed == TRY_FORBIDDEN_THINGS ? try_forbidden_things() : 42;
}

static void serve(struct channel *channel)
{
    struct message reply = {0};
    for (struct received request; channel_receive(channel, -1, &request) == 0;) {
        message_begin(&reply, 0);
        message_put(&reply, &(uint32_t){do_deed(channel, request.type)});
        channel_send(channel, &reply, -1);
    }
}

static const struct worker_kind test_kind = {"bpfprof-test", .memory_limit = MEMORY_LIMIT,
                                             .serve = serve};
static const struct worker_limits limits = {.cpu_time = 200 * MILLISECOND, .stall_time = SECOND};

static int64_t ask(struct worker *worker, enum deed deed)
{
    struct received reply;
    return worker_ask(worker, &(struct message){.type = deed}, limits, &reply)
               ?: (int64_t)cursor_u32(&reply.body);
}

TEST(each_failure_has_its_reason_and_a_new_worker_takes_over)
{
    const int failures[][2] = {
        {CRASH, -ECHILD}, {SPIN, -ETIME}, {SLEEP, -ETIMEDOUT}, {HOARD, -ENOMEM}, {BABBLE, -EPROTO},
    };
    CLEANUP(worker_stop) struct worker worker = {.kind = &test_kind};
    for (size_t i = 0; i < ARRAY_COUNT(failures); i++) {
        assert_int_equal(ask(&worker, failures[i][0]), failures[i][1]);
        assert_int_equal(ask(&worker, ANSWER), 42);
    }
}

TEST(a_worker_can_open_run_and_signal_nothing)
{
    CLEANUP(worker_stop) struct worker worker = {.kind = &test_kind};
    assert_int_equal(ask(&worker, TRY_FORBIDDEN_THINGS), 0);
}

struct test_job {
    struct job job;
    enum deed deed;
    int result;
    int place; /* in the order of finishing */
};

static void write_request(void *owner, const struct job *job, struct message *request)
{
    (void)owner;
    message_begin(request, ((const struct test_job *)job)->deed);
}

static bool finish(void *finished_count, struct job *job, int result, struct received *reply)
{
    (void)reply;
    ((struct test_job *)job)->result = result;
    ((struct test_job *)job)->place = ++*(int *)finished_count;
    return true;
}

TEST(a_job_that_hangs_holds_up_only_its_own_group)
{
    static const struct job_handlers handlers = {write_request, finish};
    struct test_job jobs[] = {
        {{.key = 1, .subject = 1, .group = 1, limits}, .deed = SLEEP},
        {{.key = 2, .subject = 1, .group = 1, limits}, .deed = ANSWER},
        {{.key = 3, .subject = 2, .group = 2, limits}, .deed = ANSWER},
    };
    AUTO_CLOSE int poller = epoll_create1(EPOLL_CLOEXEC);
    int finished_count = 0;
    CLEANUP(worker_pool_deinit) struct worker_pool pool;
    worker_pool_init(&pool, &test_kind, &handlers, &finished_count, poller);
    for (size_t i = 0; i < ARRAY_COUNT(jobs); i++)
        worker_pool_add(&pool, &jobs[i].job);
    while (pool.unfinished.count)
        if (!worker_pool_collect(&pool) && !worker_pool_dispatch(&pool))
            epoll_wait(poller, &(struct epoll_event){0}, 1, WORKER_TICK / MILLISECOND);

    assert_int_equal(jobs[2].result, 0);
    assert_int_equal(jobs[2].place, 1);
    assert_int_equal(jobs[0].result, -ETIMEDOUT);
    assert_int_equal(jobs[1].result, -ETIMEDOUT);
}

static bool stays_when_idle(bool must_be_prompt, int64_t idle_time)
{
    AUTO_CLOSE int poller = epoll_create1(EPOLL_CLOEXEC);
    CLEANUP(worker_pool_deinit) struct worker_pool pool;
    worker_pool_init(&pool, &test_kind, NULL, NULL, poller);
    pool.must_be_prompt = must_be_prompt;
    worker_pool_warm_up(&pool);
    assert_true(pool.workers[0].worker.pid);
    pool.workers[0].idle_since -= idle_time;
    worker_pool_tidy(&pool);
    return pool.workers[0].worker.pid;
}

TEST(an_idle_worker_that_has_done_little_goes_unless_it_must_be_prompt)
{
    assert_true(stays_when_idle(false, SECOND));
    assert_false(stays_when_idle(false, 50 * SECOND));
    assert_true(stays_when_idle(true, 50 * SECOND));
    assert_false(stays_when_idle(true, 61 * SECOND));
}

/* Otherwise the sanitizer ends a worker whose allocation fails, and it would seem to have crashed.
 */
const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failure_has_its_reason_and_a_new_worker_takes_over),
        cmocka_unit_test(a_worker_can_open_run_and_signal_nothing),
        cmocka_unit_test(a_job_that_hangs_holds_up_only_its_own_group),
        cmocka_unit_test(an_idle_worker_that_has_done_little_goes_unless_it_must_be_prompt),
    };
    /* Before cmocka sets its handlers for faults, which the workers would inherit. */
    return spawner_start() || cmocka_run_group_tests(tests, NULL, NULL);
}
