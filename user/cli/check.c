/* `bpfprof check`: what this host allows, and how to mend what it does not. */
#include "cli/commands.h"
#include "cli/options.h"
#include "host/host.h"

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
    static const struct option_spec specs[] = {
        {"btf", 0, "FILE", "the kernel's types, for a kernel that has no BTF of its own",
         option_set_text, offsetof(struct host_request, btf_path)},
        {"force", 0, NULL, "accept a kernel that is known to freeze under profilers",
         option_set_flag, offsetof(struct host_request, force)},
        {0},
    };
    struct host_request request = {0};
    const struct command_line line = {
        .command = "check",
        .synopsis = "[OPTION...]",
        .description =
            "Says what this host allows, and how to mend what it does not. Run it with the\n"
            "privileges that you will record with. The exit status is 0 if sampling works.",
        .groups = (const struct option_group[]){{"Options", specs, &request}, {0}},
    };
    int status = options_parse(&line, argc, argv, NULL);
    return status == OPTIONS_PARSED ? check_host(&request) : status;
}
