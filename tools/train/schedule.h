/* How long a training is, and its learning rate along the way. */
#ifndef TOOLS_TRAIN_SCHEDULE_H
#define TOOLS_TRAIN_SCHEDULE_H

#include "train/recipe.h"

struct schedule {
    int64_t batch;         /* Pairs in a batch. */
    int64_t epoch_updates; /* Updates in an epoch. */
    int64_t decay_updates; /* Where the rate's fall ends. The limits have no part in it. */
    int64_t epochs;        /* The most to make. */
    int64_t updates;       /* The most to make. */
};

struct schedule schedule_plan(const struct recipe *recipe, const struct limits *limits,
                              int64_t pairs);

/* The share of the peak rate for an update, counted from 1. */
double schedule_rate(const struct schedule *schedule, const struct recipe *recipe, int64_t update);

#endif
