#include "outputs.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    END = 3,
    FIRST_LETTER = 4,
    LETTERS = 4,
    PAIRS = 16,
    LONGEST = 4
};

attn_status train_reversal(attn_context *context, attn_trainer *trainer, attn_report *report)
{
    int32_t source[PAIRS][LONGEST + 1] = {0};
    int32_t target[PAIRS][LONGEST + 1] = {0};
    int32_t lengths[PAIRS];
    uint64_t state = (uint64_t)attn_trainer_updates(trainer);
    for (int pair = 0; pair < PAIRS; pair++) {
        int letters = 1 + pair % LONGEST;
        for (int i = 0; i < letters; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            source[pair][i] = FIRST_LETTER + (int32_t)(state >> 40) % LETTERS;
            target[pair][letters - 1 - i] = source[pair][i];
        }
        source[pair][letters] = target[pair][letters] = END;
        lengths[pair] = letters + 1;
    }
    attn_tensor views[3];
    attn_batch batch = {.size = sizeof batch};
    batch.source = attn_tensor_2d(&views[0], ATTN_INT32, source, PAIRS, LONGEST + 1);
    batch.target = attn_tensor_2d(&views[1], ATTN_INT32, target, PAIRS, LONGEST + 1);
    batch.source_lengths = attn_tensor_1d(&views[2], ATTN_INT32, lengths, PAIRS);
    batch.target_lengths = batch.source_lengths;
    return attn_trainer_step(context, trainer, &batch, report);
}

static void print_bytes(FILE *out, const char *name, const unsigned char *bytes, size_t size)
{
    fprintf(out, "%s: ", name);
    for (size_t i = 0; i < size; i++)
        fprintf(out, "%02x", bytes[i]);
    fprintf(out, "\n");
}

static bool print_translation(FILE *out, attn_context *context, const attn_model *model,
                              const int32_t *source, int32_t length)
{
    attn_tensor view;
    attn_batch batch = {.size = sizeof batch};
    batch.source = attn_tensor_2d(&view, ATTN_INT32, source, 1, length);
    attn_search_options options;
    (void)attn_search_options_init(&options, sizeof options);
    options.flags = ATTN_SEARCH_KEEP_WEIGHTS;
    options.stopping = ATTN_STOP_EXACT;
    attn_hypotheses *found = NULL;
    attn_hypothesis best = {.size = sizeof best};
    bool translated = attn_model_translate(context, model, &batch, &options, &found) == ATTN_OK &&
                      attn_hypotheses_get(found, 0, 0, &best) == ATTN_OK;
    fprintf(out, "source");
    for (int32_t i = 0; i < length; i++)
        fprintf(out, " %d", source[i]);
    for (int32_t i = 0; i < best.length; i++) {
        fprintf(out, "\ntoken %d score %.6f weights", best.tokens[i], best.token_scores[i]);
        for (int32_t j = 0; j < length; j++)
            fprintf(out, " %.6f", best.weights[i * length + j]);
    }
    fprintf(out, "\n");
    attn_hypotheses_free(found);
    return translated;
}

static bool print_model(FILE *out, attn_context *context, const attn_model *model)
{
    for (int32_t i = 0; attn_model_asset_name(model, i); i++) {
        size_t size = 0;
        const void *bytes = attn_model_asset(model, attn_model_asset_name(model, i), &size);
        print_bytes(out, attn_model_asset_name(model, i), bytes, size);
    }
    return print_translation(out, context, model, (int32_t[]){6, END}, 2) &&
           print_translation(out, context, model, (int32_t[]){4, 5, 7, END}, 4) &&
           print_translation(out, context, model, (int32_t[]){7, 4, 6, 5, END}, 5);
}

static bool print_training(FILE *out, attn_context *context, attn_trainer *trainer)
{
    size_t size = 0;
    const void *position = attn_trainer_position(trainer, &size);
    print_bytes(out, "position", position, size);
    for (int i = 0; i < 3; i++) {
        attn_report report = {.size = sizeof report};
        if (train_reversal(context, trainer, &report) != ATTN_OK)
            return false;
        fprintf(out, "update %" PRId64 " loss %.6f gradient_norm %.6f\n",
                attn_trainer_updates(trainer), report.loss, report.gradient_norm);
    }
    attn_model *average = NULL;
    bool printed =
        attn_trainer_average(trainer, &average) == ATTN_OK && print_model(out, context, average);
    attn_model_free(average);
    return printed;
}

static char *outputs(attn_context *context, const attn_model *model, attn_trainer *trainer)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    bool printed = model ? print_model(out, context, model) : print_training(out, context, trainer);
    if (fclose(out) == 0 && printed)
        return text;
    free(text);
    return NULL;
}

char *model_outputs(attn_context *context, const attn_model *model)
{
    return outputs(context, model, NULL);
}

char *trainer_outputs(attn_context *context, attn_trainer *trainer)
{
    return outputs(context, NULL, trainer);
}
