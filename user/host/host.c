#include "host/host.h"

#include <errno.h>

void host_examine(const struct host_request *request, finding_vector *findings)
{
    struct host_facts facts;
    host_raise_limits();
    host_facts_read(request->btf_path, &facts);
    host_judge(&facts, request, findings);
}

int host_prepare(const struct host_request *request, struct error *error)
{
    AUTO_VECTOR finding_vector findings = {0};
    host_examine(request, &findings);
    vector_for_each(finding, &findings)
        if (finding->verdict == VERDICT_REFUSED)
            return error_set(error, -EPERM, "%s: %s", finding->cause, finding->fix);
    vector_for_each(finding, &findings)
        if (finding->verdict == VERDICT_LOSS)
            log_warning("%s: %s", finding->cause, finding->fix);
    return 0;
}

int host_explain_failure(const char *step, int code, struct error *error)
{
    struct host_facts facts;
    struct finding finding;
    host_facts_read(NULL, &facts);
    if (host_judge_failure(&facts, code, &finding))
        return error_set(error, code, "cannot %s, because %s: %s", step, finding.cause,
                         finding.fix);
    return error_set(error, code, "cannot %s (%s): set BPFPROF_DEBUG=1 for the kernel's reasons",
                     step, strerror(-code));
}
