/* The processes that a launched command leaves behind, as one that becomes a daemon does. */
#pragma once

#include "capture/capture.h"

/* All zeroes at first. */
struct survivors {
    pid_t known; /* one that was alive at the last look, or 0 */
};

/* Call it once the command has exited, while sampling goes on. */
bool survivors_remain(struct survivors *survivors, const struct capture *capture);

/* Says so if one was alive at the last look. */
void survivors_tell(struct survivors *survivors, bool were_sampled);
