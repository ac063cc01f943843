/* JSON strings from a target's raw text. */
#pragma once

#include <stdio.h>

/* With its quotes. Always valid UTF-8, and safe inside an HTML script element. */
void json_write_string(FILE *stream, const char *text);
