/* Updating any table of parameters from its gradients. */
#ifndef ATTN_PARAMETERS_OPTIMIZER_H
#define ATTN_PARAMETERS_OPTIMIZER_H

#include "parameters/gradients.h"

/* Arrays of state, each laid out as the table's parameters are (entry.offset). */
enum slot {
    SLOT_FIRST,   /* Adam's mean, SGD's momentum, Adadelta's squared steps. */
    SLOT_SECOND,  /* The squared gradients. */
    SLOT_AVERAGE, /* The moving average of the weights. */
    SLOT_COUNT,
};

struct optimizer_settings {
    enum attn_optimizer method;
    float learning_rate, beta1, beta2, epsilon, weight_decay;
    float clip_norm, average_decay; /* 0 for none. */
};

struct optimizer {
    float *slots[SLOT_COUNT]; /* NULL where the settings need none. */
    int64_t updates;
};

/* Gives a zeroed optimizer its state. Destroy it on failure too. */
attn_status optimizer_start(struct optimizer *optimizer, const struct optimizer_settings *settings,
                            const attn_parameters *table);
void optimizer_destroy(struct optimizer *optimizer);

/* Updates the gradients' table by their mean over `count`, clears them, and returns the mean's
 * norm. Nothing can fail, or be cancelled, once the first weight has changed. */
float optimize(struct worker *worker, struct optimizer *optimizer,
               const struct optimizer_settings *settings, attn_gradients *gradients, int64_t count);

#endif
