#include "fuzz/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/seal.h"

void broken_promise(const char *condition)
{
    fprintf(stderr, "broken promise: %s (last error: %s)\n", condition, attn_last_error());
    abort();
}

char *sealed_copy(const uint8_t *data, size_t size)
{
    char *copy = malloc(size ? size : 1);
    PROMISE(copy);
    memcpy(copy, data, size);
    seal(copy, size);
    return copy;
}

bool has_loaded(attn_status status)
{
    PROMISE(status == ATTN_OK || status == ATTN_BAD_FILE || status == ATTN_UNSUPPORTED);
    return status == ATTN_OK;
}

/* The weights may be anything, NaN too, and the tokens must still be in the vocabulary. */
static void check_tokens(attn_hypotheses *found, int32_t vocabulary)
{
    for (int32_t item = 0; item < attn_hypotheses_items(found); item++) {
        attn_hypothesis best = {.size = sizeof best};
        PROMISE(attn_hypotheses_get(found, item, 0, &best) == ATTN_OK);
        for (int32_t i = 0; i < best.length; i++)
            PROMISE(best.tokens[i] >= 0 && best.tokens[i] < vocabulary);
    }
    attn_hypotheses_free(found);
}

void exercise(const attn_model *model, attn_trainer *trainer)
{
    attn_context *context = NULL;
    attn_context_options settings = {sizeof settings, 1, ATTN_GEMM_DETERMINISTIC};
    PROMISE(attn_context_create(&settings, &context) == ATTN_OK);
    attn_model_options options = {.size = sizeof options};
    PROMISE(attn_model_get_options(model, &options) == ATTN_OK);

    const int32_t source[] = {0, options.source_vocabulary - 1, 0, 0};
    const int32_t target[] = {options.target_vocabulary - 1, options.end_id, 0, options.end_id};
    int length = options.max_positions == 1 ? 1 : 2;
    attn_tensor views[2];
    attn_batch batch = {.size = sizeof batch};
    batch.source = attn_tensor_2d(&views[0], ATTN_INT32, source, 2, length);
    batch.target = attn_tensor_2d(&views[1], ATTN_INT32, target, 2, length);
    attn_search_options search;
    PROMISE(attn_search_options_init(&search, sizeof search) == ATTN_OK);
    search.beam = 2;
    search.max_length = 3;
    search.max_length_ratio = 0;

    attn_hypotheses *found = NULL;
    PROMISE(attn_model_translate(context, model, &batch, &search, &found) == ATTN_OK);
    check_tokens(found, options.target_vocabulary);
    PROMISE(attn_model_score(context, model, &batch, &found) == ATTN_OK);
    check_tokens(found, options.target_vocabulary);
    attn_status status = trainer ? attn_trainer_step(context, trainer, &batch, NULL) : ATTN_OK;
    PROMISE(status == ATTN_OK || status == ATTN_NOT_FINITE);
    attn_context_free(context);
}
