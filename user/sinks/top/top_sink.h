/* The sink of `top`: draws each interval, and acts on the user's keys. */
#pragma once

#include "sinks/file/outputs.h"
#include "sinks/sink.h"
#include "views/top/screen.h"

#define WHAT_TOP_SAVES "top saves to a .pb.gz, .html, .svg, .txt or .folded file"

struct top_sink {
    struct sink sink;
    struct outputs outputs;
    int64_t interval;
    struct session *session;
    struct top_screen *screen;

    struct top top;
    int64_t interval_end; /* CLOCK_MONOTONIC */
    bool has_quit;        /* the user, or the terminal, has gone */
};

/* The session and the screen must be there. `target` is the title, and must outlive the sink. */
struct sink *top_sink_start(struct top_sink *display, const char *target);

/* With the targets gone, the last figures stay until the user has read them. */
void top_sink_linger(struct top_sink *display);

bool top_sink_can_save_as(const struct outputs *outputs, const char *path);
/* Writes all that was gathered. Returns 0 or EXIT_FAILED. */
int top_sink_write(struct top_sink *display, const struct outputs *outputs);
