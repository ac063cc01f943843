/* Looks like Ruby 3.3 from outside, with frames that no Ruby has. usage: imitation TRICK */
#include <pthread.h>
#include <stdint.h>

#include "../work.h"

/* In words. */
enum {
    CONTEXT_STACK_WORDS = 1,
    CONTEXT_FRAME = 2,
    CONTEXT_THREAD = 6,
    THREAD_NATIVE = 5,
    THREAD_CONTEXT = 6,
    NATIVE_ID = 2,
    FRAME_SEQUENCE = 2,
    FRAME_ENVIRONMENT = 4,
    FRAME_WORDS = 7,
    ENVIRONMENT_OUTER = 1,
    ENVIRONMENT_FLAGS = 2,
    SEQUENCE_BODY = 2,
    BODY_PATH = 8,
    BODY_BASE_LABEL = 9,
    BODY_LABEL = 10,
    BODY_FIRST_LINE = 11,
    BODY_LINES = 14,
    BODY_LINE_COUNT = 16,
    BODY_LINE_INDEX = 17,
    STRING_LENGTH = 2,
    STRING_BYTES = 3,
};

enum {
    OUTERMOST_METHOD = 0x11110003,
    INNER_BLOCK = 0x22220001,
    FINISHES = 0x20,
    SEQUENCE = 0x701a,
    LONG_STRING = 0x2005,
    MANY_FRAMES = 2000,
    MANY_LINES = 1 << 18,
};

const int ruby_api_version[] = {3, 3, 0};
const int ruby_patchlevel = 1;
uintptr_t ruby_global_symbols[4];
__thread volatile uintptr_t *ruby_current_ec;

static volatile uintptr_t context[8], thread[8], native[4], environment[3], sequence[3], body[20],
    string[5], frames[MANY_FRAMES][FRAME_WORDS];
static volatile uint8_t bytes[4 << 20];

void rb_vm_exec(void);
FRAME void rb_vm_exec(void)
{
    BURN(250);
}

void ruby_exec_node(void);
FRAME void ruby_exec_node(void)
{
    rb_vm_exec();
}

static void *change(void *unused)
{
    for (;;)
        body[BODY_FIRST_LINE]++;
    return unused;
}

static void make_method(int is_huge)
{
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = i < 2048 ? 'x' : 1 + i % 127;
    string[0] = LONG_STRING;
    string[STRING_LENGTH] = is_huge ? 1ULL << 40 : 8;
    string[STRING_BYTES] = (uintptr_t)bytes;
    sequence[0] = SEQUENCE;
    sequence[SEQUENCE_BODY] = (uintptr_t)body;
    body[BODY_PATH] = body[BODY_BASE_LABEL] = body[BODY_LABEL] = (uintptr_t)string;
    body[BODY_LINES] = body[BODY_LINE_INDEX] = (uintptr_t)bytes;
    body[BODY_LINE_COUNT] = is_huge ? MANY_LINES : 1;
    body[0] = body[BODY_LINE_COUNT] << 32;
}

static void make_thread(size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        frames[i][FRAME_SEQUENCE] = (uintptr_t)sequence;
        frames[i][FRAME_ENVIRONMENT] = (uintptr_t)&environment[ENVIRONMENT_FLAGS];
    }
    environment[ENVIRONMENT_FLAGS] = OUTERMOST_METHOD | (depth == 1 ? FINISHES : 0);
    context[0] = context[CONTEXT_FRAME] = (uintptr_t)frames;
    context[CONTEXT_STACK_WORDS] = (depth + 1) * FRAME_WORDS;
    context[CONTEXT_THREAD] = (uintptr_t)thread;
    thread[THREAD_CONTEXT] = (uintptr_t)context;
    thread[THREAD_NATIVE] = (uintptr_t)native;
    native[NATIVE_ID] = pthread_self();
    ruby_current_ec = context;
}

int main(int argc, char **argv)
{
    const char *trick = argc > 1 ? argv[1] : "";
    int is_changing = strcmp(trick, "changing") == 0;
    make_method(is_changing || strcmp(trick, "huge") == 0);
    make_thread(is_changing || strcmp(trick, "endless") == 0 ? MANY_FRAMES : 1);
    if (strcmp(trick, "garbage") == 0) {
        context[0] = context[CONTEXT_FRAME] = (uintptr_t)bytes;
    } else if (strcmp(trick, "cycle") == 0) {
        environment[ENVIRONMENT_FLAGS] = INNER_BLOCK;
        environment[ENVIRONMENT_OUTER] = (uintptr_t)&environment[ENVIRONMENT_FLAGS];
    }
    if (is_changing)
        pthread_create(&(pthread_t){0}, NULL, change, NULL);
    ruby_exec_node();
    return 0;
}
