/* Models of one vocabulary that predict together: p = the mean of their p. */
#ifndef ATTN_MODEL_ENSEMBLE_H
#define ATTN_MODEL_ENSEMBLE_H

#include "model/model.h"

struct ensemble {
    attn_model model;
    int32_t count;
    attn_model **members; /* [count], each retained. */
};

static inline const struct ensemble *ensemble_of(const attn_model *model)
{
    return (const struct ensemble *)model;
}

/* log mean exp x */
float log_mean(const float *x, int32_t count);

/* The members of its struct architecture. */
extern const struct stepper ensemble_stepper;
struct scored ensemble_score(struct worker *worker, const attn_model *model,
                             const attn_batch *batch);

#endif
