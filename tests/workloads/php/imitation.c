/* Looks like PHP 8.2 from outside, with a chain that no PHP has. usage: imitation TRICK */
#include <pthread.h>
#include <stdint.h>

#include "../work.h"

#ifndef API
#define API "API420220829,NTS"
#endif

/* In words. */
enum {
    CURRENT_CALL = 61,
    CALL_FUNCTION = 3,
    CALL_OBJECT = 4,
    CALL_FLAGS = 5,
    CALL_CALLER = 6,
    FUNCTION_NAME = 1,
    FUNCTION_FILE = 19,
    STRING_LENGTH = 2,
    STRING_TEXT = 3,
    GENERATOR_CALL = 7,
    GENERATOR_DELEGATE = 19,
};

enum {
    USER_CODE = 2,
    HOLDS_OBJECT = 8,
    ENDS_RUN = 1 << 17,
};

const char api[] = API;
void *zend_execute_ex;
volatile uintptr_t executor_globals[256];

static volatile uintptr_t call[8], placeholder[8], generator[32], function[32], string[4096];

void execute_ex(void);
FRAME void execute_ex(void)
{
    BURN(250);
}

static void *change(void *unused)
{
    for (;;)
        string[STRING_TEXT]++;
    return unused;
}

int main(int argc, char **argv)
{
    const char *trick = argc > 1 ? argv[1] : "";
    memset((void *)string, 'x', sizeof(string));
    string[STRING_LENGTH] = strcmp(trick, "huge") == 0 ? -1ULL : 8;
    function[0] = USER_CODE;
    function[FUNCTION_NAME] = function[FUNCTION_FILE] = (uintptr_t)string;
    call[CALL_FUNCTION] = (uintptr_t)function;
    executor_globals[CURRENT_CALL] = (uintptr_t)call;
    if (strcmp(trick, "huge") == 0) {
        call[CALL_FLAGS] = ENDS_RUN;
    } else if (strcmp(trick, "garbage") == 0) {
        executor_globals[CURRENT_CALL] = (uintptr_t)string;
    } else if (strcmp(trick, "delegators") == 0) {
        call[CALL_CALLER] = (uintptr_t)placeholder;
        placeholder[CALL_FLAGS] = HOLDS_OBJECT;
        placeholder[CALL_OBJECT] = generator[GENERATOR_DELEGATE] = (uintptr_t)generator;
        generator[GENERATOR_CALL] = (uintptr_t)call;
    } else {
        call[CALL_CALLER] = (uintptr_t)call;
    }
    if (strcmp(trick, "changing") == 0)
        pthread_create(&(pthread_t){0}, NULL, change, NULL);
    execute_ex();
    return 0;
}
