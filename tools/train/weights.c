/* A new model's first weights. */
#include <math.h>
#include <stdlib.h>

#include "train/training.h"

#define LEAST_SMOOTHING 0.01

/* Most of byte fallback's tokens never occur. A small model that had to learn this would saturate
 * its readout doing so, and then learn little else. So their biases start where they would end:
 * at the odds of what label smoothing gives them against an average token that does occur. */
static void discount_absent_tokens(struct training *training, int32_t vocabulary)
{
    bool *occurs = allocate((size_t)vocabulary, sizeof *occurs);
    int32_t present = 0;
    corpus_rewind(&training->corpus);
    for (int64_t i = 0; i < training->corpus.count; i++) {
        struct record record = corpus_next(&training->corpus);
        batch_clear(&training->batch);
        corpus_read(&training->corpus, &record, &training->batch);
        const struct ids *ids = &training->batch.sides[TARGET].joined;
        for (size_t at = 0; at < ids->count; at++) {
            present += !occurs[ids->at[at]];
            occurs[ids->at[at]] = true;
        }
    }
    double smoothing = fmax(training->recipe.trainer.label_smoothing, LEAST_SMOOTHING);
    double absent = smoothing / vocabulary;
    float *bias = allocate((size_t)vocabulary, sizeof *bias);
    for (int32_t id = 0; id < vocabulary; id++)
        bias[id] = occurs[id] ? 0 : (float)log(absent / ((1 - smoothing) / present + absent));
    attn_tensor view;
    check(attn_parameters_set(attn_model_parameters(training->model), "decoder.output.bias",
                              attn_tensor_1d(&view, ATTN_FLOAT32, bias, vocabulary)));
    free(bias);
    free(occurs);
}

/* A Transformer multiplies its embeddings by sqrt(width). With rows of length 1 on average, they
 * are then about as large as the positions, and a tied output starts with logits of variance 1. */
static void normalize_embedding(attn_parameters *table, const char *name)
{
    attn_tensor view;
    check(attn_parameters_describe(table, name, &view));
    int64_t count = view.shape[0] * view.shape[1];
    float *values = view.data = allocate((size_t)count, sizeof *values);
    check(attn_parameters_get(table, name, &view));
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += (double)values[i] * values[i];
    float scale = (float)sqrt((double)view.shape[0] / squares);
    for (int64_t i = 0; i < count; i++)
        values[i] *= scale;
    check(attn_parameters_set(table, name, &view));
    free(values);
}

void weights_initialize(struct training *training)
{
    const struct recipe *recipe = &training->recipe;
    attn_parameters *table = attn_model_parameters(training->model);
    attn_model_options options = options_of(training->model);
    check(attn_parameters_initialize(table, recipe->initialization, recipe->trainer.seed));
    if (options.flags & ATTN_MODEL_SCALE_EMBEDDING) {
        normalize_embedding(table, "decoder.embedding.weight");
        if (!recipe->tie_source)
            normalize_embedding(table, "encoder.embedding.weight");
    }
    if (recipe->text_rules)
        discount_absent_tokens(training, options.target_vocabulary);
}
