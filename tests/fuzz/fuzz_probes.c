/* The search of an ELF file for an allocator's entries and exits. */
#include <assert.h>

#include "base/log.h"
#include "capture/probes/search.h"
#include "sources/malloc/malloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    log_set_level(LOG_LEVEL_ERROR);
    AUTO_BINARY struct binary *binary = NULL;
    struct probe_plan plan;
    if (binary_from_memory((struct span){data, size}, "input", &binary) < 0 ||
        !malloc_plan_probes(NULL, &plan))
        return 0;
    AUTO_VECTOR uprobe_vector probes = {0};
    probe_search_run(binary, NULL, &(struct probe_request){.find = plan.find}, &plan.words,
                     &probes);
    vector_for_each(probe, &probes)
        assert(probe->site.role && probe->site.condition <= SITE_ALWAYS);
    return 0;
}
