/* A model's options and life. */
#include "model/model.h"

#include "core/options.h"

static const attn_model_options defaults = {
    .size = sizeof defaults,
    .start_id = 2,
    .end_id = 3,
    .embedding_dim = 256,
    .encoder_dim = 256,
    .encoder_layers = 1,
    .decoder_layers = 1,
    .cell = ATTN_CELL_GRU,
    .score = ATTN_SCORE_ADDITIVE,
    .heads = 1,
    .readout_dim = 256,
    .readout_activation = ATTN_ACTIVATION_MAXOUT,
};

attn_status attn_model_options_init(attn_model_options *options, size_t size)
{
    return OPTIONS_WRITE(options, size, &defaults);
}

static attn_status check_shared_options(const attn_model_options *o)
{
    REQUIRE_RANGE(o, source_vocabulary, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, target_vocabulary, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, start_id, 0, o->target_vocabulary - 1);
    REQUIRE_RANGE(o, end_id, 0, o->target_vocabulary - 1);
    REQUIRE_RANGE(o, embedding_dim, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, attention_dim, 0, MAX_WIDTH);
    REQUIRE_RANGE(o, encoder_layers, 1, MAX_LAYERS);
    REQUIRE_RANGE(o, decoder_layers, o->architecture != ATTN_ARCHITECTURE_TRANSFORMER, MAX_LAYERS);
    REQUIRE_RANGE(o, heads, 1, MAX_WIDTH);
    REQUIRE_RANGE(o, score, ATTN_SCORE_SCALED, ATTN_SCORE_NONE);
    REQUIRE_RANGE(o, architecture, ATTN_ARCHITECTURE_RECURRENT, ATTN_ARCHITECTURE_TRANSFORMER);
    REQUIRE(!(o->flags & ATTN_MODEL_TIE_SOURCE) || o->source_vocabulary == o->target_vocabulary,
            "source_vocabulary: %d, but a shared embedding needs the target's %d",
            o->source_vocabulary, o->target_vocabulary);
    return ATTN_OK;
}

static attn_status check_ids(const struct id_list *list, const char *name, int32_t most,
                             int32_t vocabulary)
{
    REQUIRE(list->count <= most, "%d tokens are %s, but at most %d can be", list->count, name,
            most);
    for (int32_t i = 0; i < list->count; i++)
        REQUIRE(list->ids[i] < vocabulary, "token %d is %s, but is outside the vocabulary of %d",
                list->ids[i], name, vocabulary);
    return ATTN_OK;
}

const struct architecture *architecture_of(int32_t number)
{
    return number == ATTN_ARCHITECTURE_TRANSFORMER ? &transformer_architecture
                                                   : &recurrent_architecture;
}

static void destroy(void *self)
{
    attn_model *model = self;
    parameters_destroy(&model->table);
    model->architecture->destroy(model);
    assets_free(model->assets);
}

attn_model *model_allocate(const struct architecture *architecture,
                           const attn_model_options *options, const struct token_rules *rules)
{
    attn_model *self = object_create(architecture->size, destroy);
    if (!self)
        return NULL;
    self->architecture = architecture;
    self->options = *options;
    self->rules = *rules;
    self->rules.max_length = options->max_positions;
    self->table.owner = self;
    return self;
}

attn_status model_build(const attn_model_options *options, const struct token_rules *rules,
                        attn_model **model)
{
    TRY(check_shared_options(options));
    TRY(check_ids(&rules->banned, "banned", MAX_IDS, options->target_vocabulary));
    TRY(check_ids(&rules->first, "forced first", 1, options->target_vocabulary));
    TRY(check_ids(&rules->last, "forced last", 1, options->target_vocabulary));
    attn_model *self = model_allocate(architecture_of(options->architecture), options, rules);
    if (!self)
        return OUT_OF_MEMORY("the model");
    attn_status status = self->architecture->build(self);
    status = status == ATTN_OK ? self->table.failure : status;
    if (status == ATTN_OK)
        *model = self;
    else
        object_release(self);
    return status;
}

static attn_status create(const attn_model_options *options, const struct token_rules *rules,
                          attn_model **model)
{
    attn_model_options known = defaults;
    attn_model *self;
    TRY(OPTIONS_READ(&known, options));
    TRY(model_build(&known, rules, &self));
    TRY(layer_complete(&self->table));
    *model = self;
    return ATTN_OK;
}

attn_status attn_model_create(const attn_model_options *options, attn_model **model)
{
    REQUIRE_SET(model);
    return create(options, &(struct token_rules){0}, model);
}

attn_status attn_model_create_like(const attn_model *like, const attn_model_options *options,
                                   attn_model **model)
{
    REQUIRE_SET(like);
    REQUIRE_SET(model);
    attn_model *self;
    TRY(create(options, &like->rules, &self));
    attn_status status = assets_copy(self, like);
    if (status == ATTN_OK)
        *model = self;
    else
        object_release(self);
    return status;
}

void project_output(struct worker *worker, const attn_model *model, struct matrix hidden,
                    struct matrix logits)
{
    (void)linear_forward(worker, model->architecture->output(model), hidden, logits, NULL);
}

attn_model *attn_model_retain(const attn_model *model)
{
    return object_retain(model);
}

void attn_model_free(attn_model *model)
{
    object_release(model);
}

attn_status attn_model_get_options(const attn_model *model, attn_model_options *options)
{
    REQUIRE_SET(model);
    REQUIRE_SET(options);
    return OPTIONS_WRITE(options, options->size, &model->options);
}

attn_parameters *attn_model_parameters(attn_model *model)
{
    return model ? &model->table : NULL;
}
