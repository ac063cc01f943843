/* A command that is forked, held until sampling has begun, and only then run. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/log.h"

struct launch_options {
    char **command;
    bool as_root;
    bool keeps_off_stdout; /* the profile goes there, so the command's output goes to stderr */
};

struct launch {
    pid_t pid;     /* 0 if there is none, or once it has been waited for */
    char *program; /* what it will come to run, or NULL */
    int channel;
    int ending_signal; /* with which we ended it, or 0 */
};

/* `signals` is the mask that the command starts with. Call it before any thread starts. */
int launch_prepare(struct launch *launch, const struct launch_options *options,
                   const sigset_t *signals, struct error *error);
int launch_release(struct launch *launch, const struct launch_options *options,
                   struct error *error);

/* Asks the command to exit. */
void launch_end(struct launch *launch, int signal_number);

/*
 * Waits, and gives the status to pass on: the command's, 128 plus the signal that killed it, or 0
 * if that signal was the one that ended the recording. A command that was never released exits.
 */
int launch_wait(struct launch *launch);
