/* Scenes whose true stack is main, scene_NAME, outer, middle, and then the routine NAME. */
#pragma once

#include "assembly.h"

typedef void routine(void);

FRAME static void middle(routine *function)
{
    function();
}

FRAME static void outer(routine *function)
{
    middle(function);
}

#define SCENE(name)                                     \
    FRAME static void scene_##name(double milliseconds) \
    {                                                   \
        REPEAT_FOR(milliseconds)                        \
            outer(name);                                \
    }
