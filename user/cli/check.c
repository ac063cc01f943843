/* `bpfprof check`: what this host allows, and how to mend what it does not. */
#include <sys/param.h>

#include "capture/capture.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "host/host.h"
#include "sources/events/events.h"

struct check {
    struct host_request request;
    bool lists_events;
};

static enum verdict worst_verdict(const finding_vector *findings)
{
    enum verdict worst = VERDICT_FINE;
    vector_for_each(finding, findings)
        worst = MAX(worst, finding->verdict);
    return worst;
}

static void print_findings(const finding_vector *findings)
{
    static const char *const labels[] = {
        [VERDICT_FINE] = "ok", [VERDICT_LOSS] = "warn", [VERDICT_REFUSED] = "FAIL"};
    vector_for_each(finding, findings) {
        printf("%-5s %-13s %s\n", labels[finding->verdict], finding->topic, finding->cause);
        if (finding->fix)
            printf("%-19s fix: %s\n", "", finding->fix);
    }
}

/* The last word is the verifier's. Returns whether it accepts the source's programs. */
static bool try_source(const struct host_request *request, const struct source *source,
                       finding_vector *findings)
{
    struct finding finding = {.topic = source->check_topic};
    struct capture_options options = {
        .source = source, .rate = USUAL_RATE, .btf_path = request->btf_path};
    struct error error = {"the kernel accepts the BPF programs"};
    if (capture_probe(&options, &error) < 0)
        finding.verdict = source == sources[0] ? VERDICT_REFUSED : VERDICT_LOSS;
    if (finding.verdict == VERDICT_LOSS)
        finding.fix = source->check_fix;
    snprintf(finding.cause, sizeof(finding.cause), "%.*s", (int)sizeof(finding.cause) - 1,
             error.message);
    vector_push(findings, finding);
    return finding.verdict == VERDICT_FINE;
}

static int check_host(const struct host_request *request)
{
    static const char *const conclusions[] = {
        [VERDICT_FINE] = "bpfprof can sample here.",
        [VERDICT_LOSS] = "bpfprof can sample here, with the warnings above.",
        [VERDICT_REFUSED] = "bpfprof cannot sample here.",
    };
    AUTO_VECTOR finding_vector findings = {0};
    host_examine(request, &findings);
    if (worst_verdict(&findings) != VERDICT_REFUSED && try_source(request, sources[0], &findings))
        for (const struct source *const *source = sources + 1; *source; source++)
            if ((*source)->check_topic)
                try_source(request, *source, &findings);
    if (worst_verdict(&findings) != VERDICT_REFUSED)
        events_describe_host(&findings);
    print_findings(&findings);
    enum verdict worst = worst_verdict(&findings);
    printf("\n%s\n", conclusions[worst]);
    return worst == VERDICT_REFUSED ? EXIT_FAILED : 0;
}

int check_command(int argc, char **argv)
{
    static const struct option_spec specs[] = {
        {"btf", 0, "FILE", "the kernel's types, for a kernel that has no BTF of its own",
         option_set_text, offsetof(struct check, request.btf_path)},
        {"force", 0, NULL, "accept a kernel that is known to freeze under profilers",
         option_set_flag, offsetof(struct check, request.force)},
        {"events", 0, NULL, "only list the events that -e can sample here", option_set_flag,
         offsetof(struct check, lists_events)},
        {0},
    };
    struct check check = {0};
    const struct command_line line = {
        .command = "check",
        .synopsis = "[OPTION...]",
        .description =
            "Says what this host allows, and how to mend what it does not. Run it with the\n"
            "privileges that you will record with. The exit status is 0 if sampling works.",
        .groups = (const struct option_group[]){{"Options", specs, &check}, {0}},
    };
    int status = options_parse(&line, argc, argv, NULL);
    if (status != OPTIONS_PARSED)
        return status;
    if (check.lists_events)
        events_list(stdout);
    return check.lists_events ? 0 : check_host(&check.request);
}
