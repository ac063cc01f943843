/*
 * Turns recordings into a profile, by giving every address its frames.
 *
 * A namer serves any number of recordings and profiles, on one thread at a time, and remembers
 * answers between them within a fixed budget of memory and descriptors. A file that cannot be
 * read, or that is damaged, loses its own names and nothing else.
 */
#pragma once

#include "profile/recording.h"
#include "symbols/naming_options.h"

struct namer;

/* Copies the options, and opens nothing yet. Never NULL. */
struct namer *namer_create(const struct naming_options *options);
void namer_destroy(struct namer *namer);

/*
 * Adds the recording's samples, with their labels, to a profile. The caller sets the period, the
 * times, and the sample types. Fails only with -EINVAL, for a profile with another number of those.
 */
int namer_add(struct namer *namer, const struct recording *recording, struct profile *profile);

/*
 * Sentences for the end of a run: which files left many samples without a name, and what would
 * mend that. Usually none. They are printable, and valid until the next call on this namer.
 */
const text_vector *namer_advice(struct namer *namer);
