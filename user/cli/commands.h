/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

__attribute__((weak)) int record_command(int argc, char **argv);
__attribute__((weak)) int report_command(int argc, char **argv);
__attribute__((weak)) int symbolize_command(int argc, char **argv);
__attribute__((weak)) int top_command(int argc, char **argv);
__attribute__((weak)) int serve_command(int argc, char **argv);
__attribute__((weak)) int check_command(int argc, char **argv);
