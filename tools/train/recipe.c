#include "train/recipe.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool is_transformer(const struct recipe *recipe)
{
    return recipe->model.architecture == ATTN_ARCHITECTURE_TRANSFORMER;
}

static bool suits_architecture(const struct recipe *recipe, const struct flag *table)
{
    if (is_transformer(recipe))
        return table != recurrent_flags && table != recurrent_update_flags;
    return table != transformer_flags && table != transformer_update_flags;
}

void recipe_require_own_flags(struct recipe *recipe, const struct command_line *line)
{
    const struct flag_group groups[] = {RECIPE_GROUPS(recipe), {0}};
    for (const struct flag_group *group = groups; group->flags; group++)
        for (const struct flag *flag = group->flags; flag->name; flag++)
            if (!suits_architecture(recipe, group->flags) && flag_given(line, flag->name))
                die_of_usage("--%s does not apply to a %s", flag->name,
                             is_transformer(recipe) ? "Transformer" : "recurrent model");
}

static bool is_named(const struct command_line *line, const struct flag *flag)
{
    char negated[64];
    (void)snprintf(negated, sizeof negated, "no-%s", flag->name);
    return flag_given(line, flag->name) || flag_given(line, negated) ||
           (strcmp(flag->name, "attention-mode") == 0 && flag_given(line, "hard"));
}

static void format_value(const struct flag *flag, const void *recipe, char value[LONGEST_VALUE])
{
    struct buffer text = {0};
    bool is_set = flag_format(flag, recipe, &text);
    (void)snprintf(value, LONGEST_VALUE, "%s", is_set ? text.bytes : "not set");
    buffer_free(&text);
}

struct difference recipe_compare(const struct flag_group *asked, const void *found,
                                 const struct command_line *line)
{
    for (const struct flag_group *group = asked; group->flags; group++) {
        for (const struct flag *flag = group->flags; flag->name; flag++) {
            struct difference difference = {.name = flag->name};
            format_value(flag, group->values, difference.asked);
            format_value(flag, found, difference.found);
            if (is_named(line, flag) && strcmp(difference.asked, difference.found) != 0)
                return difference;
        }
    }
    return (struct difference){0};
}

void recipe_require_unchanged(const struct flag_group *asked, const void *found,
                              const struct command_line *line, const char *path)
{
    struct difference other = recipe_compare(asked, found, line);
    if (other.name)
        die("%s: --%s was %s, and cannot become %s in a resumed training", path, other.name,
            other.found, other.asked);
}

void recipe_write(struct recipe *recipe, struct buffer *text)
{
    const struct flag_group groups[] = {RECIPE_GROUPS(recipe), {0}};
    for (const struct flag_group *group = groups; group->flags; group++)
        if (suits_architecture(recipe, group->flags))
            flags_write((const struct flag_group[]){*group, {0}}, text);
}

static void reconcile_model(struct recipe *recipe, const struct command_line *line)
{
    if (flag_given(line, "vocab") && !flag_given(line, "merges-per-pair"))
        recipe->merges_per_pair = 0;
    if (recipe->model.score == ATTN_SCORE_NONE && !flag_given(line, "wiring"))
        recipe->model.wiring = ATTN_WIRING_BAHDANAU;
    if (recipe->model.readout_dim != UNSET &&
        recipe->model.readout_dim != recipe->model.embedding_dim && !flag_given(line, "tie-output"))
        recipe->tie_output = false;
    if (recipe->tie_source)
        recipe->joint_vocabulary = true;

    if (recipe->joint_vocabulary && recipe->source_tokenizer != UNSET)
        die_of_usage("a joint vocabulary has one tokenizer, so --source-tokenizer cannot apply");
    if (recipe->model.mode != ATTN_MODE_SOFT && recipe->model.score == ATTN_SCORE_NONE)
        die_of_usage("--attention none cannot be hard or sampled");
}

void recipe_reconcile(struct recipe *recipe, const struct command_line *line)
{
    struct recipe preset;
    struct limits limits;
    recipe_preset(recipe->preset, &preset, &limits);
    bool is_new = recipe->preset != PRESET_FINE_TUNING;
    if (is_new && recipe->model.architecture != preset.model.architecture)
        die_of_usage("--architecture %s contradicts --preset, whose model is %s",
                     architecture_names[recipe->model.architecture],
                     is_transformer(&preset) ? "a Transformer" : "recurrent");
    recipe_require_own_flags(recipe, line);
    if (is_new)
        reconcile_model(recipe, line);

    if (flag_given(line, "batch") && !flag_given(line, "min-batches"))
        recipe->min_batches = 0;
    if (flag_given(line, "schedule-epochs") && !flag_given(line, "min-updates"))
        recipe->min_updates = 0;
    if (recipe->trainer.optimizer != preset.trainer.optimizer && !flag_given(line, "learning-rate"))
        recipe->trainer.learning_rate = NAN; /* The library knows one that suits the optimizer. */

    if (recipe->model.mode == ATTN_MODE_SOFT &&
        recipe->trainer.estimator != preset.trainer.estimator)
        die_of_usage("--estimator applies to hard attention only; add --hard");
}

attn_model_options recipe_model(const struct recipe *recipe, int32_t source_vocabulary,
                                int32_t target_vocabulary)
{
    attn_model_options options = recipe->model;
    options.flags = (recipe->unidirectional ? ATTN_MODEL_UNIDIRECTIONAL : 0) |
                    (recipe->tie_output ? ATTN_MODEL_TIE_OUTPUT : 0) |
                    (recipe->tie_source ? ATTN_MODEL_TIE_SOURCE : 0) |
                    (is_transformer(recipe) ? ATTN_MODEL_SCALE_EMBEDDING : 0);
    options.source_vocabulary = source_vocabulary;
    options.target_vocabulary = target_vocabulary;
    if (options.readout_dim == UNSET)
        options.readout_dim = options.embedding_dim;
    return options;
}

struct recipe recipe_of_model(const attn_model_options *options)
{
    return (struct recipe){
        .model = *options,
        .unidirectional = options->flags & ATTN_MODEL_UNIDIRECTIONAL,
        .tie_output = options->flags & ATTN_MODEL_TIE_OUTPUT,
        .tie_source = options->flags & ATTN_MODEL_TIE_SOURCE,
    };
}
