#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "sandbox/spawner.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"record", record_command, "sample, and write a profile (the default)"},
    {"report", report_command, "show, merge, compare or convert profiles"},
    {"diff", diff_command, "tell whether it got slower, and why"},
    {"top", top_command, "show the hottest functions live"},
    {"symbolize", symbolize_command, "fill in a profile's names from debug files"},
    {"serve", serve_command, "sample all the time, keep history, answer over HTTP"},
    {"check", check_command, "say what this host allows"},
};

static void print_usage(FILE *stream)
{
    fputs("bpfprof shows where a process or a whole machine spends its time.\n"
          "\n"
          "  sudo bpfprof -p PID -d 30s -o cpu.pb.gz   one process, for 30 seconds\n"
          "  sudo bpfprof -a -d 10s -o cpu.html        the whole machine, as a flame graph\n"
          "  sudo bpfprof -- make -j8                  a command and its children\n"
          "  sudo bpfprof --mode wall -p PID -d 5s     waiting time too\n"
          "  bpfprof report cpu.pb.gz                  the hottest functions and lines\n"
          "\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        fprintf(stream, "  %-10s %s\n", commands[i].name, commands[i].summary);
    fputs("\n'bpfprof COMMAND --help' lists a command's options.\n", stream);
}

static bool may_be_profile(const char *path)
{
    struct stat status;
    /* On some file systems, every file is executable. */
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (!(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) || strstr(basename(path), ".pb.gz"));
}

static int run_command(int argc, char **argv)
{
    if (getenv("BPFPROF_DEBUG"))
        log_set_level(LOG_LEVEL_DEBUG);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("bpfprof " BPFPROF_VERSION);
        return 0;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        putchar('\n');
        return record_command(2, (char *[]){"record", "--help", NULL});
    }
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    if (argv[1][0] == '-')
        return record_command(argc, argv);
    if (may_be_profile(argv[1])) {
        log_info("taking this for 'bpfprof report %s'", argv[1]);
        return report_command(argc, argv);
    }
    log_error("'%s' is not a bpfprof command; to profile a program, use 'bpfprof -- %s'", argv[1],
              argv[1]);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = run_command(argc, argv);
    spawner_stop();
    return status;
}
