/* A library that needs no relocations, so that a few lines can load it. */
#include "../work.h"

__attribute__((visibility("protected"))) FRAME void library_spin(void)
{
    SPIN(300000);
}

FRAME void library_work(void)
{
    library_spin();
}
