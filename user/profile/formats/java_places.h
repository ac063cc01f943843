/*
 * The list that ends a legacy profile of Google's Java agent. Its stacks hold numbers in place of
 * addresses, and each line of the list is "0xNUMBER FUNCTION (FILE:LINE)".
 */
#pragma once

#include "base/table.h"
#include "profile/formats/text_lines.h"
#include "profile/profile.h"

/* Adds the location of each number in `text` to the profile, and to the table. */
void java_places_read(struct span text, struct profile *profile, struct table *locations);
/* The number is no address, so one that a cut file does not list gets a note that says so. */
uint32_t java_places_find(struct profile *profile, const struct table *locations, uint64_t number);
