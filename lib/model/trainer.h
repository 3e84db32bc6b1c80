/* A model's trainer. */
#ifndef ATTN_MODEL_TRAINER_H
#define ATTN_MODEL_TRAINER_H

#include "model/model.h"
#include "parameters/optimizer.h"

struct attn_trainer {
    struct object object;
    attn_model *model;

    /* What a checkpoint holds. */
    attn_trainer_options options; /* With every default resolved. */
    struct optimizer optimizer;
    int64_t passes; /* Backward passes, which number the random draws. */
    float baseline; /* REINFORCE's moving average of the reward. */
    void *position; /* From heap_allocate(), or NULL; freed with the trainer. */
    size_t position_size;

    /* Since the last update. */
    attn_gradients *gradients;
    int64_t tokens;

    enum attn_precision precision; /* Of its products. */
    struct arena kept;             /* What a forward pass keeps for its backward pass. */
};

/* A row for each option: its range, and its key in a checkpoint. */
extern const struct field trainer_fields[];

/* Small updates would be rounded away in narrow weights. */
attn_status check_trainable(const attn_model *model);

struct optimizer_settings optimizer_settings_of(const attn_trainer_options *options);

#endif
