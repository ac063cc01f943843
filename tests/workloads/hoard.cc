// Keeps some memory, frees more and burns time, for gperftools to profile. It writes tcmalloc's
// sampled heap and its growth into the working directory.
#include <fstream>
#include <gperftools/malloc_extension.h>

#include "work.h"

static void *volatile sink;

extern "C" FRAME void keep(void)
{
    for (int i = 0; i < 200; i++)
        sink = malloc(500000); // far more in all than tcmalloc takes for itself
}

extern "C" FRAME void churn(void)
{
    for (int i = 0; i < 300; i++) {
        sink = malloc(1000);
        free(sink);
    }
}

extern "C" FRAME void burn(void)
{
    BURN(200);
}

int main()
{
    keep();
    churn();
    burn();
    std::string sample;
    std::string growth;
    MallocExtension::instance()->GetHeapSample(&sample);
    MallocExtension::instance()->GetHeapGrowthStacks(&growth);
    std::ofstream("sampled.prof") << sample;
    std::ofstream("growth.prof") << growth;
    return 0;
}
