/* The report's tables as JSON. docs/json.md has the schema, to which fields may only be added. */
#pragma once

#include <stdio.h>

#include "views/tables/choice.h"
#include "views/view.h"

int json_tables_write(const struct view *view, const struct table_choice *choice, FILE *stream);
