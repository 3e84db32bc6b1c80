#include "train/schedule.h"

#include <math.h>

#include "base/common.h"

enum {
    LEAST_SHRUNK_BATCH = 8
};

struct schedule schedule_plan(const struct recipe *recipe, const struct limits *limits,
                              int64_t pairs)
{
    struct schedule plan = {.batch = recipe->batch};
    if (recipe->min_batches)
        plan.batch = lesser(plan.batch, greater(LEAST_SHRUNK_BATCH, pairs / recipe->min_batches));
    plan.epoch_updates = divide_up(divide_up(pairs, plan.batch), recipe->accumulate);
    plan.epochs =
        greater(recipe->schedule_epochs, divide_up(recipe->min_updates, plan.epoch_updates));
    plan.decay_updates = plan.epochs * plan.epoch_updates;

    if (limits->epochs)
        plan.epochs = limits->epochs;
    else if (limits->updates)
        plan.epochs = INT32_MAX;
    plan.updates = plan.epochs * plan.epoch_updates;
    if (limits->updates)
        plan.updates = lesser(plan.updates, limits->updates);
    return plan;
}

double schedule_rate(const struct schedule *schedule, const struct recipe *recipe, int64_t update)
{
    if (update <= recipe->warmup)
        return (double)update / recipe->warmup;
    int64_t span = greater(1, schedule->decay_updates - recipe->warmup);
    double left = fmax(0, 1 - (double)(update - 1 - recipe->warmup) / (double)span);
    double lowest = recipe->final_rate;
    switch (recipe->decay) {
    case DECAY_LINEAR:
        return lowest + (1 - lowest) * left;
    case DECAY_COSINE:
        return lowest + (1 - lowest) * (1 - cos(M_PI * left)) / 2;
    case DECAY_INVERSE_SQRT:
        return fmax(lowest, sqrt((double)greater(1, recipe->warmup) / (double)update));
    default:
        return 1;
    }
}
