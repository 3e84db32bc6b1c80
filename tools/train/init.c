/* --init and --freeze: a training that starts from a model. */
#include <stdlib.h>

#include "base/precision.h"
#include "train/training.h"

/* For all families but T5's, whose weights are far larger: Adam's steps do not shrink with them. */
#define SMALL_WEIGHTS_RATE 3e-5F

static attn_model *load(const struct training *training)
{
    const char *path = training->init_path;
    attn_load_args args = {.size = sizeof args, .adapter = training->adapter_path};
    attn_model *model = NULL;
    check(attn_model_load_with(path, &args, &model));
    attn_parameters *table = attn_model_parameters(model);
    int32_t precision = attn_parameters_precision(table);
    if (precision != ATTN_PRECISION_FLOAT32)
        note("%s is in %s. It is trained and saved in float32; its float32 original would be a "
             "better start.",
             path, precision_names[precision]);
    check(attn_parameters_convert(table, ATTN_PRECISION_FLOAT32));
    return model;
}

static uint32_t weights_checksum(attn_model *model)
{
    const attn_parameters *table = attn_model_parameters(model);
    uint32_t checksum = 0;
    for (int32_t i = 0; i < attn_parameters_count(table); i++) {
        const char *name = attn_parameters_name(table, i);
        attn_tensor view;
        check(attn_parameters_describe(table, name, &view));
        size_t count = (size_t)elements_of(&view);
        view.data = allocate(count, sizeof(float));
        check(attn_parameters_get(table, name, &view));
        checksum = checksum_words(checksum, view.data, count);
        free(view.data);
    }
    return checksum;
}

/* What the model says of itself. False if it was not trained by this command. */
static bool recall_recipe(const attn_model *model, struct recipe *made)
{
    attn_model_options options = options_of(model);
    *made = recipe_of_model(&options);
    made->tokenizer = made->source_tokenizer = UNSET;
    made->merges_per_pair = NAN;
    made->joint_vocabulary = made->tie_source;
    struct text stored = asset_text(model, RECIPE_ASSET);
    const struct flag_group groups[] = {RECIPE_GROUPS(made), {0}};
    bool is_known = stored.size && flags_read(groups, stored);
    made->model = options;
    return is_known;
}

static void require_no_contradiction(struct training *training, const struct recipe *made,
                                     const struct command_line *line)
{
    struct recipe *recipe = &training->recipe;
    const struct flag_group asked[] = {
        {NULL, vocabulary_flags, recipe},  {NULL, architecture_flags, recipe},
        {NULL, model_flags, recipe},       {NULL, recurrent_flags, recipe},
        {NULL, transformer_flags, recipe}, {0},
    };
    struct difference other = recipe_compare(asked, made, line);
    if (other.name)
        die_of_usage("--%s %s contradicts the model in %s, where it is %s", other.name, other.asked,
                     training->init_path, other.found);
}

static void take_model(struct recipe *recipe, const struct recipe *made)
{
    recipe->tokenizer = made->tokenizer;
    recipe->source_tokenizer = made->source_tokenizer;
    recipe->vocabulary = made->vocabulary;
    recipe->merges_per_pair = made->merges_per_pair;
    recipe->joint_vocabulary = made->joint_vocabulary;
    recipe->text_rules = made->text_rules;
    recipe->tokenizer_sample = made->tokenizer_sample;
    recipe->model = made->model;
    recipe->unidirectional = made->unidirectional;
    recipe->tie_output = made->tie_output;
    recipe->tie_source = made->tie_source;
}

/* A model goes on with the noise that it was trained with. */
static void take_noise(attn_trainer_options *own, const attn_trainer_options *made,
                       const struct command_line *line)
{
    const struct {
        const char *flag;
        float *own, made;
    } rates[] = {
        {"label-smoothing", &own->label_smoothing, made->label_smoothing},
        {"embedding-dropout", &own->embedding_dropout, made->embedding_dropout},
        {"annotation-dropout", &own->annotation_dropout, made->annotation_dropout},
        {"readout-dropout", &own->readout_dropout, made->readout_dropout},
        {"residual-dropout", &own->residual_dropout, made->residual_dropout},
        {"activation-dropout", &own->activation_dropout, made->activation_dropout},
    };
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        if (!flag_given(line, rates[i].flag))
            *rates[i].own = rates[i].made;
}

static void take_text(struct training *training)
{
    struct given_text tokenizers = training->given;
    const char *prefix = tokenizers.source_prefix;
    tokenizers.source_prefix = NULL;
    given_text_require_same(&tokenizers, training->model, training->init_path);
    training->has_new_prefix =
        prefix && !text_equals(text_of(prefix), asset_text(training->model, PREFIX_ASSET));
    given_text_store(&training->given, training->model);
    attn_translator_free(translator_of(training->model, training->init_path));
}

static bool has_small_weights(const attn_model *model)
{
    struct text family = asset_text(model, "pretrained.family");
    return family.size && !text_equals(family, text_of("t5")) &&
           !text_equals(family, text_of("mt5")) && !text_equals(family, text_of("umt5"));
}

void init_load(struct training *training, const struct command_line *line)
{
    struct recipe *recipe = &training->recipe;
    struct recipe made;
    if (flag_given(line, "initialization"))
        die_of_usage("--initialization contradicts --init, whose model has its weights");
    training->model = load(training);
    training->position.init_checksum = weights_checksum(training->model);
    if (recall_recipe(training->model, &made))
        take_noise(&recipe->trainer, &made.trainer, line);
    if (made.model.architecture != ATTN_ARCHITECTURE_TRANSFORMER)
        recipe->trainer.residual_dropout = recipe->trainer.activation_dropout = 0;
    recipe_require_own_flags(&made, line);
    require_no_contradiction(training, &made, line);
    take_model(recipe, &made);
    take_text(training);
    if (has_small_weights(training->model) && !flag_given(line, "learning-rate"))
        recipe->trainer.learning_rate = SMALL_WEIGHTS_RATE;
}

void init_require_same(const struct training *training)
{
    const char *path = training->checkpoint_path.bytes;
    if (training->init_path) {
        attn_model *model = load(training);
        if (training->position.init_checksum != weights_checksum(model))
            die("%s did not start from the weights in %s", path, training->init_path);
        attn_model_free(model);
    }
    if (!training->frozen.size)
        return;
    struct buffer asked = {0};
    for (const char *prefix = NULL; (prefix = list_next(&training->frozen, prefix));)
        buffer_printf(&asked, "%s,", prefix);
    attn_file *file = NULL;
    check(attn_file_open(path, &file));
    const char *stored = attn_file_metadata(file, "trainer.frozen", NULL);
    if (!stored || !text_equals(text_of(stored), buffer_text(&asked)))
        die("%s: --freeze cannot change in a resumed training", path);
    attn_file_free(file);
    buffer_free(&asked);
}
