// Two functions of one name.
#include "../work.h"

FRAME void blend(int milliseconds)
{
    BURN(milliseconds);
}

FRAME void blend(long milliseconds)
{
    BURN(milliseconds);
}

int main()
{
    blend(150);
    blend(50L);
}
