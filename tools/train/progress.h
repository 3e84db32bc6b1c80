/* The progress of a training: a bar on a terminal, and otherwise a plain line now and then. */
#ifndef TOOLS_TRAIN_PROGRESS_H
#define TOOLS_TRAIN_PROGRESS_H

#include "train/log.h"

struct progress {
    /* Set by the caller. */
    int64_t epoch_updates, last_update;
    int64_t report_updates; /* A plain line after every so many; 0 to go by the clock. */
    struct log *log;
    double learning_rate; /* Of the last update. */

    bool on_terminal;
    int64_t first_update;
    double started, shown, logged;
    double loss, tokens, seconds; /* Sums in which old updates fade. */
};

/* Seconds on a clock that never goes back. */
double clock_seconds(void);

void progress_start(struct progress *progress, int64_t updates);

/* Records an update: the count so far, and its own summed loss, target tokens and duration. */
void progress_update(struct progress *progress, int64_t updates, double loss, double tokens,
                     double seconds);

#endif
