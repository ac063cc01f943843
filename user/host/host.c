#include "host/host.h"

#include <errno.h>

int host_prepare(const struct host_request *request, struct error *error)
{
    struct host_facts facts;
    AUTO_VECTOR finding_vector findings = {0};
    host_raise_limits();
    host_facts_read(&facts);
    host_judge(&facts, request, &findings);
    vector_for_each(finding, &findings)
        if (finding->verdict == VERDICT_REFUSED)
            return error_set(error, -EPERM, "%s: %s", finding->cause, finding->fix);
    if (request->btf_path && access(request->btf_path, R_OK) < 0)
        return error_set(error, -errno, "cannot read the BTF file %s: %s", request->btf_path,
                         strerror(errno));
    vector_for_each(finding, &findings)
        if (finding->verdict == VERDICT_LOSS)
            log_warning("%s: %s", finding->cause, finding->fix);
    return 0;
}

int host_explain_failure(const char *step, int code, struct error *error)
{
    struct host_facts facts;
    struct finding finding;
    host_facts_read(&facts);
    if (host_judge_failure(&facts, code, &finding))
        return error_set(error, code, "cannot %s, because %s: %s", step, finding.cause,
                         finding.fix);
    return error_set(error, code, "cannot %s (%s): set BPFPROF_DEBUG=1 for the kernel's reasons",
                     step, strerror(-code));
}
