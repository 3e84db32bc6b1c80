/* One process: every sum is already complete. */
#include "train/ranks.h"

struct ranks ranks_start(void)
{
    return (struct ranks){.own = 0, .count = 1};
}

void ranks_finish(void)
{
}

void ranks_sum_floats(float *values, int64_t count) // NOLINT(readability-non-const-parameter)
{
    (void)values;
    (void)count;
}

void ranks_sum_doubles(double *values, int count) // NOLINT(readability-non-const-parameter)
{
    (void)values;
    (void)count;
}

void ranks_broadcast(struct buffer *bytes)
{
    (void)bytes;
}
