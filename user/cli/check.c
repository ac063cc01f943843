/* `bpfprof check`: what this host allows, and how to mend what it does not. */
#include <getopt.h>

#include "cli/commands.h"
#include "host/host.h"

static const char usage[] =
    "usage: bpfprof check [--btf FILE] [--force]\n"
    "\n"
    "Says what this host allows, and how to mend what it does not. Run it as you would run\n"
    "'bpfprof record'. The exit status is 0 if sampling works, even with losses.\n"
    "\n"
    "      --btf FILE   the kernel's types, for a kernel without /sys/kernel/btf/vmlinux\n"
    "      --force      accept a kernel that is known to freeze under profilers\n"
    "  -h, --help       show this text\n";

static enum verdict print_findings(const finding_vector *findings)
{
    static const char *const labels[] = {
        [VERDICT_FINE] = "ok", [VERDICT_LOSS] = "warn", [VERDICT_REFUSED] = "FAIL"};
    enum verdict worst = VERDICT_FINE;
    vector_for_each(finding, findings) {
        printf("%-5s %-13s %s\n", labels[finding->verdict], finding->topic, finding->cause);
        if (finding->fix)
            printf("%-19s fix: %s\n", "", finding->fix);
        if (finding->verdict > worst)
            worst = finding->verdict;
    }
    return worst;
}

static int check_host(const struct host_request *request)
{
    static const char *const conclusions[] = {
        [VERDICT_FINE] = "bpfprof can sample here.",
        [VERDICT_LOSS] = "bpfprof can sample here, with the warnings above.",
        [VERDICT_REFUSED] = "bpfprof cannot sample here.",
    };
    struct host_facts facts;
    AUTO_VECTOR finding_vector findings = {0};
    host_raise_limits();
    host_facts_read(&facts);
    host_judge(&facts, request, &findings);
    enum verdict worst = print_findings(&findings);
    printf("\n%s\n", conclusions[worst]);
    return worst == VERDICT_REFUSED ? EXIT_FAILED : 0;
}

int check_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"btf", required_argument, NULL, 'b'},
        {"force", no_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct host_request request = {0};
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'b':
            request.btf_path = optarg;
            break;
        case 'f':
            request.force = true;
            break;
        case 'h':
            fputs(usage, stdout);
            return 0;
        case ':':
            log_error("%s needs a value", argv[optind - 1]);
            return EXIT_USAGE;
        default:
            log_error("unknown option '%s'; see 'bpfprof check --help'", argv[optind - 1]);
            return EXIT_USAGE;
        }
    }
    if (optind < argc) {
        log_error("check takes no argument such as '%s'; see 'bpfprof check --help'", argv[optind]);
        return EXIT_USAGE;
    }
    return check_host(&request);
}
