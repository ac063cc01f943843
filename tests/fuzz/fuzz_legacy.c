/* The input is one of pprof's legacy forms. */
#include <errno.h>

#include "every_view.h"
#include "profile/formats/legacy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct error error;
    int result = legacy_cpu_read((struct span){data, size}, &profile, &error);
    if (result == -ENOEXEC && !memchr(data, '\0', size))
        result = legacy_text_read((struct span){data, size}, &profile, &error);
    if (result == 0)
        show_every_view(&profile);
    return 0;
}
