/* Which models can be an ensemble, and what it takes from them. */
#include "model/ensemble/ensemble.h"

#define PREFIX_ASSET "source.prefix"

/* What gives ids their meaning. */
static const char *const tokenizer_assets[] = {
    "source.tokenizer",          "target.tokenizer",
    "source.vocabulary",         "target.vocabulary",
    "pretrained.vocab.json",     "pretrained.target_vocab.json",
    "pretrained.tokenizer.json", NULL};

static void destroy(attn_model *model)
{
    const struct ensemble *self = ensemble_of(model);
    for (int32_t i = 0; i < self->count; i++)
        object_release(self->members[i]);
    heap_free(self->members);
}

static const struct architecture ensemble_architecture = {
    .size = sizeof(struct ensemble),
    .destroy = destroy,
    .stepper = &ensemble_stepper,
    .score = ensemble_score,
};

bool attends(const attn_model *model)
{
    if (!is_ensemble(model))
        return model->options.score != ATTN_SCORE_NONE;
    const struct ensemble *self = ensemble_of(model);
    for (int32_t i = 0; i < self->count; i++) {
        if (self->members[i]->options.score != ATTN_SCORE_NONE)
            return true;
    }
    return false;
}

static bool have_same(const attn_model *a, const attn_model *b, const char *asset)
{
    size_t a_size;
    size_t b_size;
    const void *a_bytes = attn_model_asset(a, asset, &a_size);
    const void *b_bytes = attn_model_asset(b, asset, &b_size);
    return a_size == b_size && (a_size == 0 || memcmp(a_bytes, b_bytes, a_size) == 0);
}

/* Beside a SentencePiece model, tokenizer.json says the same again, and not every file has it. */
static bool is_spare(const attn_model *a, const attn_model *b, const char *asset)
{
    return strcmp(asset, "pretrained.tokenizer.json") == 0 &&
           attn_model_asset(a, "source.tokenizer", NULL) &&
           !(attn_model_asset(a, asset, NULL) && attn_model_asset(b, asset, NULL));
}

static attn_status check_member(const attn_model *member, int32_t index, const attn_model *first)
{
    REQUIRE(member, "models[%d]: must not be NULL", index);
    REQUIRE(!is_ensemble(member), "models[%d]: is an ensemble itself; give its members", index);
    TRY(check_decodes(member));
    REQUIRE(!hears(member), "models[%d]: is a speech model, and an ensemble is of text", index);
    const attn_model_options *o = &member->options;
    const attn_model_options *like = &first->options;
    REQUIRE(o->source_vocabulary == like->source_vocabulary &&
                o->target_vocabulary == like->target_vocabulary,
            "models[%d]: has %d source and %d target tokens, but the first has %d and %d; an "
            "ensemble's models must share their tokenizers",
            index, o->source_vocabulary, o->target_vocabulary, like->source_vocabulary,
            like->target_vocabulary);
    REQUIRE(o->start_id == like->start_id && o->end_id == like->end_id,
            "models[%d]: its start and end tokens are %d and %d, but the first's are %d and %d",
            index, o->start_id, o->end_id, like->start_id, like->end_id);
    for (const char *const *asset = tokenizer_assets; *asset; asset++)
        REQUIRE(have_same(member, first, *asset) || is_spare(member, first, *asset),
                "models[%d]: its %s differs from the first's; an ensemble's models must share "
                "their tokenizers",
                index, *asset);
    return ATTN_OK;
}

/* A pretrained folder has no prefix, and goes with a model that was fine-tuned from it with one. */
static attn_status take_prefix(attn_model *ensemble, const attn_model *member, int32_t index)
{
    size_t size;
    const void *prefix = attn_model_asset(member, PREFIX_ASSET, &size);
    if (!prefix)
        return ATTN_OK;
    REQUIRE(!attn_model_asset(ensemble, PREFIX_ASSET, NULL) ||
                have_same(ensemble, member, PREFIX_ASSET),
            "models[%d]: its source prefix differs from an earlier one's, and all read one source",
            index);
    return attn_model_set_asset(ensemble, PREFIX_ASSET, prefix, size);
}

static attn_status gather(struct ensemble *self, int32_t count, attn_model *const *models)
{
    self->members = heap_allocate(count, sizeof(attn_model *));
    if (!self->members)
        return OUT_OF_MEMORY("the ensemble");
    TRY(assets_copy(&self->model, models[0]));
    for (int32_t i = 0; i < count; i++) {
        self->members[self->count++] = object_retain(models[i]);
        TRY(take_prefix(&self->model, models[i], i));
    }
    return ATTN_OK;
}

attn_status attn_model_create_ensemble(int32_t count, attn_model *const *models,
                                       attn_model **ensemble)
{
    REQUIRE_SET(models);
    REQUIRE_SET(ensemble);
    REQUIRE(count > 0, "count: %d, but an ensemble needs a model", count);
    for (int32_t i = 0; i < count; i++)
        TRY(check_member(models[i], i, models[0]));
    attn_model_options options = models[0]->options;
    options.architecture = ATTN_ARCHITECTURE_ENSEMBLE;
    for (int32_t i = 1; i < count; i++) {
        int32_t most = models[i]->options.max_positions;
        if (most && (!options.max_positions || most < options.max_positions))
            options.max_positions = most;
    }

    attn_model *self = model_allocate(&ensemble_architecture, &options, &models[0]->rules);
    if (!self)
        return OUT_OF_MEMORY("the ensemble");
    attn_status status = gather((struct ensemble *)self, count, models);
    if (status == ATTN_OK)
        *ensemble = self;
    else
        object_release(self);
    return status;
}
