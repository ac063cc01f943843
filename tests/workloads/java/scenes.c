/* The native methods of the scenes. It spells out the little of JNI that it needs. */
#include <stdint.h>
#include <time.h>

enum {
    GET_STATIC_METHOD = 113,
    CALL_STATIC_LONG = 132,
};

typedef void *const **environment;
typedef void *find_function(environment, void *, const char *, const char *);
typedef int64_t call_function(environment, void *, void *, ...);

__attribute__((noinline)) static int64_t work_in_c(int64_t value)
{
    for (volatile int i = 0; i < 200; i++)
        value ^= i;
    return value;
}

__attribute__((noinline)) static int64_t call_back(environment java, void *owner, int64_t value)
{
    static void *back;
    back = back ?: ((find_function *)(*java)[GET_STATIC_METHOD])(java, owner, "back", "(J)J");
    return ((call_function *)(*java)[CALL_STATIC_LONG])(java, owner, back, value) ^ 1;
}

int64_t Java_Native_cross(environment java, void *owner, int64_t value);
int64_t Java_Scenes_threadTime(void);

int64_t Java_Scenes_threadTime(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int64_t Java_Native_cross(environment java, void *owner, int64_t value)
{
    return call_back(java, owner, work_in_c(value)) ^ 1;
}
