/*
 * Code without a name is shown as "app+0x1260". In another build that offset is other code, so
 * setting two such names side by side would invent a rise and a fall.
 */
#pragma once

#include "profile/profile.h"

#define UNNAMED_SUFFIX " [unnamed code]"
/* How the comment starts that a changed profile gets. */
#define UNNAMED_NOTE "Unnamed code is compared as a whole"

/* Whether each profile's main program is missing from the other, as with app-old and app-new. */
bool program_was_renamed(const struct profile *old, const struct profile *new);

/*
 * In each profile, all unnamed code of a binary becomes one function, unless build IDs show that
 * every profile has the same build of it. The first and the last are of different sides.
 */
void unnamed_merge_across_builds(struct profile *const *profiles, size_t count);
