#include "support/draw.h"

#include <stdlib.h>

static uint64_t state;

/* A linear congruential step, of which only the well-mixed top half is used. */
static uint32_t next(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

void draw_seed(uint64_t seed)
{
    const char *shift = getenv("ATTN_TEST_SEED");
    state = seed + (shift ? strtoull(shift, NULL, 10) << 32 : 0);
    for (int i = 0; i < 3; i++)
        state ^= next();
}

int draw_integer(int low, int high)
{
    return low + (int)(next() * (uint64_t)(high - low + 1) >> 32);
}

float draw_real(double bound)
{
    return (float)(bound * (next() * 0x1p-31 - 1));
}

bool draw_one_in(int times)
{
    return draw_integer(1, times) == 1;
}
