/*
 * What a host allows. Each finding is about one topic; unless it is fine, it names the cause and
 * the fix. Judging reads nothing, so any host can be tested.
 */
#pragma once

#include "base/vector.h"
#include "host/facts.h"

/* What the user asked for. */
struct host_request {
    const char *btf_path; /* --btf, or NULL */
    bool force;           /* --force */
    bool kernel_only;
    bool user_only;
    bool follows_waits; /* --mode off-cpu or wall */
};

enum verdict {
    VERDICT_FINE,
    VERDICT_LOSS,    /* sampling works, and something will be missing */
    VERDICT_REFUSED, /* sampling cannot work, or is not safe */
};

struct finding {
    const char *topic;
    enum verdict verdict;
    const char *fix; /* NULL if fine */
    char cause[256];
};

typedef VECTOR(struct finding) finding_vector;

/* Appends a finding for every topic. The first refusal is the one to mend first. */
void host_judge(const struct host_facts *facts, const struct host_request *request,
                finding_vector *findings);

/* The limit that made the kernel fail with `code`, a negative errno. False if none fits. */
bool host_judge_failure(const struct host_facts *facts, int code, struct finding *finding);
