/* The options of every command that samples: what to sample, how, and how to name it. */
#pragma once

#include "capture/options.h"
#include "cli/options.h"
#include "session/launch.h"
#include "symbols/naming_options.h"

struct session_options {
    struct capture_options capture;
    struct naming_options naming;
    struct launch_options launch; /* the command sets it from its operands, if it takes any */
    bool is_whole_machine;
    bool force;
    bool observes_runtimes; /* as for Go's collector */
    bool has_mode;          /* these two tell whether the option was given */
    bool has_rate;
};

void session_options_init(struct session_options *options, unsigned default_rate);
void session_options_deinit(struct session_options *options);

struct option_group target_option_group(struct session_options *options);
/* -F and the like. -d is the command's own, and sets capture.duration. */
struct option_group sampling_option_group(struct session_options *options);

/*
 * Call it after parsing. Makes sure that the options agree and the targets exist.
 * Returns 0, or the exit status after printing the cause.
 */
int session_options_check(const struct session_options *options, const char *command);
