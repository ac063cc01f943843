#include "process/untouched_page.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/uio.h>

#include "base/clock.h"

#define LONGEST_WAIT (500 * MILLISECOND)

enum {
    MOST_STALLED = 4,
    THREAD_STACK = 256 * 1024,
};

struct page_request {
    atomic_int references;
    sem_t done;
    pid_t task;
    uint64_t address;
    bool is_read;
    uint8_t page[TARGET_PAGE_SIZE];
};

/* These threads can outlive whatever started them. */
static atomic_int unfinished;

static void release(struct page_request *request)
{
    if (--request->references == 0)
        free(request);
}

static void *serve(void *context)
{
    struct page_request *request = context;
    struct iovec local = {request->page, TARGET_PAGE_SIZE};
    struct iovec remote = {(void *)request->address, TARGET_PAGE_SIZE};
    request->is_read =
        process_vm_readv(request->task, &local, 1, &remote, 1, 0) == TARGET_PAGE_SIZE;
    unfinished--;
    sem_post(&request->done);
    release(request);
    return NULL;
}

static bool start(struct page_request *request)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    bool has_started =
        ++unfinished <= MOST_STALLED && pthread_create(&thread, &attributes, serve, request) == 0;
    pthread_attr_destroy(&attributes);
    unfinished -= !has_started;
    return has_started;
}

bool read_untouched_page(const struct target_reader *reader, pid_t task, uint64_t address,
                         uint8_t page[TARGET_PAGE_SIZE])
{
    (void)reader;
    struct page_request *request = must_calloc(1, sizeof(*request));
    request->references = 2;
    request->task = task;
    request->address = address;
    sem_init(&request->done, 0, 0);
    if (!start(request)) {
        free(request);
        return false;
    }
    int64_t deadline = clock_read(CLOCK_MONOTONIC) + LONGEST_WAIT;
    struct timespec until = {deadline / SECOND, deadline % SECOND};
    bool is_read =
        TEMP_FAILURE_RETRY(sem_clockwait(&request->done, CLOCK_MONOTONIC, &until)) == 0 &&
        request->is_read;
    if (is_read)
        memcpy(page, request->page, TARGET_PAGE_SIZE);
    release(request);
    return is_read;
}
