#include "serve/web/windows.h"

#include "base/clock.h"

/* Alloy leaves a second between its scrapes. */
#define LONGEST_PAUSE (2 * SECOND)

void windows_note_closed(struct windows *windows, uint64_t client, int64_t end, int64_t now)
{
    windows->closed[windows->next++ % REMEMBERED_WINDOWS] =
        (struct closed_window){client, end, now};
}

int64_t windows_open(struct windows *windows, uint64_t client, int64_t now)
{
    for (unsigned i = 0; i < REMEMBERED_WINDOWS; i++) {
        struct closed_window *closed = &windows->closed[(windows->next + i) % REMEMBERED_WINDOWS];
        if (closed->client == client && closed->end <= now &&
            now - closed->answered_at <= LONGEST_PAUSE) {
            closed->answered_at = 0;
            return closed->end;
        }
    }
    return now;
}
