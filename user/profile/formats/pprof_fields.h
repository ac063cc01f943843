/* The field numbers of profile.proto, for its reader and its writer. */
#pragma once

#include "profile/formats/protobuf.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DROP_FRAMES,
    PROFILE_KEEP_FRAMES,
    PROFILE_TIME,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,
    PROFILE_DOC_URL,
};

enum {
    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT,
};

enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL,
};

enum {
    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER,
    LABEL_UNIT,
};

enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_FILE_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_FIRST_FLAG, /* the four has_* fields, in the order of enum profile_mapping_flag */
    MAPPING_FLAG_COUNT = 4,
};

enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE,
};

enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER,
    LINE_COLUMN,
};

enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILE,
    FUNCTION_START_LINE,
};

#define TIMESTAMP_UNIT "nanoseconds"
