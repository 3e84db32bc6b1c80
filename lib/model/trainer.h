/* A model's trainer. */
#ifndef ATTN_MODEL_TRAINER_H
#define ATTN_MODEL_TRAINER_H

#include <attn/trainer.h>

#include "model/model.h"

/* Arrays of state, each laid out as the table's parameters are (entry.offset). */
enum slot {
    SLOT_FIRST,   /* Adam's mean, SGD's momentum, Adadelta's squared steps. */
    SLOT_SECOND,  /* The squared gradients. */
    SLOT_AVERAGE, /* The moving average of the weights. */
    SLOT_COUNT,
};

struct attn_trainer {
    struct object object;
    attn_model *model;

    /* What a checkpoint holds. */
    attn_trainer_options options; /* With every default resolved. */
    float *slots[SLOT_COUNT];     /* NULL where the options need none. */
    int64_t updates;
    int64_t passes; /* Backward passes, which number the random draws. */
    float baseline; /* REINFORCE's moving average of the reward. */
    void *position; /* From heap_allocate(), or NULL; freed with the trainer. */
    size_t position_size;

    /* Since the last update. */
    attn_gradients *gradients;
    int64_t tokens;

    struct arena kept; /* What a forward pass keeps for its backward pass. */
};

/* Updates the model from the gradients of so many tokens, and returns their mean's norm. Nothing
 * can fail, or be cancelled, once the first weight has changed. */
float optimize(struct worker *worker, attn_trainer *trainer, int64_t tokens);

#endif
