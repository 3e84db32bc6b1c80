/* Fits the model that a fine-tuning starts from to its text: its rules, its vocabulary and the
 * token that its decoder starts from. */
#include <stdlib.h>
#include <string.h>

#include "pretrained/growth.h"
#include "train/shuffle.h"
#include "train/training.h"

/* The ids of one side's new tokens. */
struct new_rows {
    int32_t first, count;
};

/* The parameters that have a row for each token. A tied one may be listed by any of its names. */
static const struct {
    const char *name;
    int side;
} token_parameters[] = {
    {"source_embedding.weight", SOURCE},  {"encoder.embedding.weight", SOURCE},
    {"decoder.embedding.weight", TARGET}, {"decoder.output.weight", TARGET},
    {"decoder.output.bias", TARGET},
};

/* Of mean 0 and variance 1. */
static double draw(uint64_t key, int64_t number)
{
    double uniform = ldexp((double)(derive_key(key, (uint64_t)number) >> 11), -53);
    return sqrt(3) * (2 * uniform - 1);
}

/* Draws each new row's columns with the mean and spread that they have in the rows before. Rows at
 * the mean would be too alike for a short training to tell apart. A bias is just the mean. */
static void draw_rows(float *values, int64_t width, struct new_rows rows, uint64_t key)
{
    double *sums = allocate((size_t)width, sizeof *sums);
    double *squares = allocate((size_t)width, sizeof *squares);
    for (int64_t i = 0; i < rows.first * width; i++) {
        sums[i % width] += values[i];
        squares[i % width] += (double)values[i] * values[i];
    }
    for (int64_t i = rows.first * width; i < (rows.first + rows.count) * width; i++) {
        double mean = sums[i % width] / rows.first;
        double spread =
            width > 1 ? sqrt(fmax(0, squares[i % width] / rows.first - mean * mean)) : 0;
        values[i] = (float)(mean + spread * draw(key, i));
    }
    free(sums);
    free(squares);
}

static struct new_rows rows_of(const char *name, const struct new_rows rows[SIDES])
{
    for (size_t i = 0; i < COUNT_OF(token_parameters); i++)
        if (strcmp(name, token_parameters[i].name) == 0)
            return rows[token_parameters[i].side];
    return (struct new_rows){0};
}

static void copy_weights(attn_model *to, attn_model *from, const struct new_rows rows[SIDES],
                         uint64_t seed)
{
    attn_parameters *table = attn_model_parameters(to);
    for (int32_t i = 0; i < attn_parameters_count(table); i++) {
        const char *name = attn_parameters_name(table, i);
        attn_tensor old;
        attn_tensor view;
        check(attn_parameters_describe(attn_model_parameters(from), name, &old));
        check(attn_parameters_describe(table, name, &view));
        view.data = old.data = allocate((size_t)elements_of(&view), sizeof(float));
        check(attn_parameters_get(attn_model_parameters(from), name, &old));
        struct new_rows added = rows_of(name, rows);
        if (added.count)
            draw_rows(view.data, elements_of(&view) / view.shape[0], added,
                      derive_key(seed, (uint64_t)i));
        check(attn_parameters_set(table, name, &view));
        free(view.data);
    }
}

/* Replaces the model by one that has these rows, and starts from its stored language. */
static void remake_model(struct training *training, const struct new_rows rows[SIDES])
{
    attn_model_options options = options_of(training->model);
    int32_t old_start = options.start_id;
    check_learning(start_token(training->model, &options.start_id));
    if (!rows[SOURCE].count && !rows[TARGET].count && options.start_id == old_start)
        return;
    int32_t *sizes[SIDES] = {&options.source_vocabulary, &options.target_vocabulary};
    for (int side = 0; side < SIDES; side++)
        *sizes[side] = (int32_t)greater(*sizes[side], rows[side].first + rows[side].count);
    attn_model *model = NULL;
    check(attn_model_create_like(training->model, &options, &model));
    copy_weights(model, training->model, rows, training->recipe.trainer.seed);
    attn_model_free(training->model);
    training->model = model;
}

static struct growth *growth_of(const attn_model *model, struct spool *text)
{
    struct growth *growth = NULL;
    check_learning(growth_create(model, model_generates(model), &growth));
    struct text prefix = asset_text(model, PREFIX_ASSET);
    if (prefix.size)
        check_learning(growth_add(growth, SOURCE, prefix.bytes, prefix.size));
    spool_rewind(text);
    for (int64_t i = 0; i < text->count; i++) {
        (void)spool_next(text);
        for (int side = 0; side < SIDES; side++)
            check_learning(
                growth_add(growth, side, text->sides[side].bytes, text->sides[side].size));
    }
    return growth;
}

static void grow_vocabulary(struct training *training, struct spool *text)
{
    struct growth *growth = growth_of(training->model, text);
    struct new_rows rows[SIDES];
    for (int side = 0; side < SIDES; side++)
        growth_ids(growth, side, &rows[side].first, &rows[side].count);
    remake_model(training, rows);
    check_learning(growth_store(growth, training->model));
    growth_free(growth);
    if (!rows[SOURCE].count && !rows[TARGET].count)
        return;
    note("The vocabulary gains %d source and %d target tokens, for characters that it lacked.",
         rows[SOURCE].count, rows[TARGET].count);
    if (asset_text(training->model, "target.vocabulary").size)
        vocabulary_list(training->model);
}

void adapt_model(struct training *training, struct spool *text)
{
    bool was_trained = asset_text(training->model, RECIPE_ASSET).size > 0;
    struct survey *survey = survey_of(text);
    check_learning(extend_rules(training->model, survey, was_trained,
                                !was_trained || training->has_new_prefix));
    survey_free(survey);
    grow_vocabulary(training, text);
}
