/* The clock has nothing of its own to be told, or to tell. */
#pragma once

struct clock_settings {
};
struct clock_details {
};
struct clock_scratch {
};
