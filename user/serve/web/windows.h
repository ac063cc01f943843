/*
 * Keeps back-to-back scrapes end to end. A client's next request comes a moment after its last
 * window closed, so that moment would be in neither profile. Its new window starts there instead.
 */
#pragma once

#include <stdint.h>

enum {
    REMEMBERED_WINDOWS = 64
};

/* All zeroes is an empty one. */
struct windows {
    struct closed_window {
        uint64_t client;
        int64_t end;
        int64_t answered_at;
    } closed[REMEMBERED_WINDOWS];
    unsigned next;
};

/* `client` is a hash of who asks, and for what. */
void windows_note_closed(struct windows *windows, uint64_t client, int64_t end, int64_t now);

/* Where the client's new window starts. A closed window is continued only once. */
int64_t windows_open(struct windows *windows, uint64_t client, int64_t now);
