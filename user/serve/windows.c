#include "serve/windows.h"

#include "base/clock.h"

/* Alloy leaves a second between its scrapes. */
#define LONGEST_PAUSE (2 * SECOND)

void windows_note_closed(struct windows *windows, uint64_t client, int64_t end)
{
    windows->closed[windows->next++ % REMEMBERED_WINDOWS] = (struct closed_window){client, end};
}

int64_t windows_open(struct windows *windows, uint64_t client, int64_t now)
{
    for (unsigned i = 0; i < REMEMBERED_WINDOWS; i++) {
        struct closed_window *closed = &windows->closed[(windows->next + i) % REMEMBERED_WINDOWS];
        int64_t end = closed->end;
        if (closed->client == client && end <= now && now - end <= LONGEST_PAUSE) {
            closed->end = 0;
            return end;
        }
    }
    return now;
}
