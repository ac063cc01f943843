// Functions that share a name, and a constructor that has two symbols.
#include "../work.h"

FRAME void blend(int milliseconds)
{
    BURN(milliseconds);
}

FRAME void blend(long milliseconds)
{
    BURN(milliseconds);
}

#define DEFINE_MIX(type)              \
    FRAME void mix(type milliseconds) \
    {                                 \
        BURN(milliseconds);           \
    }
#define DEFINE_BOTH DEFINE_MIX(int) DEFINE_MIX(long)
DEFINE_BOTH

struct Root {
};

struct Base : virtual Root {
    FRAME Base()
    {
        BURN(50);
    }
};

struct Derived : Base {
};

int main()
{
    blend(150);
    blend(50L);
    mix(50);
    mix(50L);
    Base whole;
    Derived part;
}
