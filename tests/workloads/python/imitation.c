/*
 * Passes for CPython 3.12, with structures that no interpreter would have.
 * Usage: imitation cycle|threads|huge|garbage|changing
 */
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#ifndef MINOR
#define MINOR 12
#endif

enum {
    FUNCTIONS = 1100,
    TEXT_WORDS = 1 << 17,
};

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): they are CPython's */
const uint64_t Py_Version = 0x030000f0 | MINOR << 16;
uint64_t _PyRuntime[8];
void PyEval_EvalFrameEx(void);
void _PyEval_EvalFrameDefault(const char *trick);

static uint64_t interpreter[64];
static uint64_t thread[32];
static uint64_t loop_record[2];
static uint64_t frames[FUNCTIONS][9];
static volatile uint64_t codes[FUNCTIONS][24];
static uint64_t text[TEXT_WORDS];

void PyEval_EvalFrameEx(void)
{
}

/* The one text serves for names and for tables of lines. */
static void make_functions(uint64_t length)
{
    memset(text, 'x', sizeof(text));
    text[2] = length;
    text[4] = 0x64; /* compact ASCII */
    for (int i = 0; i < FUNCTIONS; i++) {
        codes[i][0] = 1;
        codes[i][14] = codes[i][16] = codes[i][17] = (uintptr_t)text;
        frames[i][0] = (uintptr_t)codes[i];
        frames[i][1] = (uintptr_t)frames[(i + 1) % FUNCTIONS];
        frames[i][7] = (uintptr_t)(codes[i] + 24);
    }
}

static void make_thread(void)
{
    _PyRuntime[5] = (uintptr_t)interpreter;
    interpreter[9] = (uintptr_t)thread;
    thread[7] = (uintptr_t)loop_record;
    thread[17] = pthread_self();
    loop_record[0] = (uintptr_t)frames[0];
}

__attribute__((noinline)) void _PyEval_EvalFrameDefault(const char *trick)
{
    int is_changing = strcmp(trick, "changing") == 0;
    make_functions(is_changing ? sizeof(text) - 64 : strcmp(trick, "huge") == 0 ? 1ULL << 62 : 8);
    make_thread();
    if (strcmp(trick, "cycle") == 0)
        frames[0][1] = (uintptr_t)frames[0];
    if (strcmp(trick, "huge") == 0)
        frames[0][1] = 0;
    if (strcmp(trick, "garbage") == 0)
        memset(frames, 0xa5, sizeof(frames));
    if (strcmp(trick, "threads") == 0) {
        thread[1] = (uintptr_t)thread;
        thread[17] = 0;
    }
    while (clock() < CLOCKS_PER_SEC / 4)
        for (int i = 0; i < 100 * FUNCTIONS; i++)
            codes[i % FUNCTIONS][11] += (uint64_t)is_changing << 32;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */

int main(int count, char **words)
{
    _PyEval_EvalFrameDefault(words[count - 1]);
    return 0;
}
