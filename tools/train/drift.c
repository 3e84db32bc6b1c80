#include "train/drift.h"

#include <math.h>

#define LEAST_CORRELATION 0.35 /* Translations have 0.7 to 0.95, and strangers 0. */
#define ALARM 1.6              /* Some five blocks of strangers. */
#define LEAST_SPREAD 0.2       /* Lengths that vary by less, as in a sorted file, say nothing. */

enum {
    BLOCK = 20
};

static void judge_block(struct drift *drift)
{
    double spreads[SIDES];
    for (int side = 0; side < SIDES; side++) {
        double mean = drift->sums[side] / BLOCK;
        spreads[side] = sqrt(fmax(0, drift->squares[side] / BLOCK - mean * mean));
        if (spreads[side] < LEAST_SPREAD)
            return;
    }
    double covariance =
        (drift->products - drift->sums[SOURCE] * drift->sums[TARGET] / BLOCK) / BLOCK;
    double correlation = covariance / (spreads[SOURCE] * spreads[TARGET]);
    if (drift->shortfall == 0)
        drift->since = drift->first_line;
    drift->shortfall = fmax(0, drift->shortfall + LEAST_CORRELATION - correlation);
    drift->is_found = drift->shortfall > ALARM;
}

void drift_add(struct drift *drift, int64_t line, const struct text sides[SIDES])
{
    if (drift->is_found)
        return;
    if (drift->pairs == 0)
        drift->first_line = line;
    double lengths[SIDES];
    for (int side = 0; side < SIDES; side++) {
        lengths[side] = log((double)sides[side].size);
        drift->sums[side] += lengths[side];
        drift->squares[side] += lengths[side] * lengths[side];
    }
    drift->products += lengths[SOURCE] * lengths[TARGET];
    if (++drift->pairs < BLOCK)
        return;
    judge_block(drift);
    *drift = (struct drift){
        .is_found = drift->is_found, .since = drift->since, .shortfall = drift->shortfall};
}
