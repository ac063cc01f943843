/* The input is folded stacks, or anything else that a user might hand to report. */
#include "every_view.h"
#include "profile/formats/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct error error;
    if (profile_parse((struct span){data, size}, &profile, &error) == 0)
        show_every_view(&profile);
    return 0;
}
