/*
 * The names that the host has for users and containers.
 *
 * Finding one reads files, so the thread that drains records only a number or an ID, and the thread
 * that names completes the labels. A container's files go when it does, perhaps long before that,
 * so the first thread also tells the second of each container as soon as it sees it.
 */
#pragma once

#include "profile/profile.h"

struct owners;

/* NULL, with errno set, if there are no descriptors left. */
struct owners *owners_create(void);
void owners_destroy(struct owners *owners);

/* For the thread that drains. It never waits. */
void owners_notice_container(const struct owners *owners, const char *id);

/* Readable when there are containers to look up. */
int owners_descriptor(const struct owners *owners);
void owners_look_up_noticed(struct owners *owners);

typedef VECTOR(struct profile_label) label_vector;

/* Spells out the user, and adds what is known of the container. The strings are the profile's. */
void owners_complete_labels(struct owners *owners, struct profile *profile, label_vector *labels);
