/* What a job can answer with. */
#pragma once

#include "serve/web/jobs.h"

#define PPROF_TYPE "application/octet-stream"
#define HTML_TYPE "text/html; charset=utf-8"

/* pprof files: of the job's window, and of the query's range. */
extern const struct task scrape_task, range_task;

/* The flame graph page: of the query's range against its base, and of the request's body. */
extern const struct task view_task, upload_task;

extern const struct task activity_task, metrics_task;
