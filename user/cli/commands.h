/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_SLOWER = 3, /* diff --fail-above */
};

int record_command(int argc, char **argv);
int report_command(int argc, char **argv);
int diff_command(int argc, char **argv);
int symbolize_command(int argc, char **argv);
int top_command(int argc, char **argv);
int serve_command(int argc, char **argv);
int check_command(int argc, char **argv);
