/* The input is the text of `perf script`. */
#include "every_view.h"
#include "profile/formats/perf_script.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct error error;
    if (!memchr(data, '\0', size) &&
        perf_script_read((struct span){data, size}, &profile, &error) == 0)
        show_every_view(&profile);
    return 0;
}
