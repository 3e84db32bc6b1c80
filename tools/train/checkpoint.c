#include "train/training.h"

#define P struct position

static const struct flag position_fields[] = {
    NUMBER(P, epochs, "at-epoch", 0, INT32_MAX, NULL),
    NUMBER(P, batches, "at-batch", 0, 1e15, NULL),
    NUMBER(P, loss, "epoch-loss", 0, INFINITY, NULL),
    NUMBER(P, tokens, "epoch-tokens", 0, INFINITY, NULL),
    NUMBER(P, best.loss, "best-loss", -INFINITY, INFINITY, NULL),
    NUMBER(P, best.score, "best-score", -INFINITY, INFINITY, NULL),
    NUMBER(P, best_epoch, "best-epoch", 0, INT32_MAX, NULL),
    NUMBER(P, rate_scale, "rate-scale", 0, 1, NULL),
    NUMBER(P, training_checksum, "training-checksum", 0, UINT32_MAX, NULL),
    NUMBER(P, validation_checksum, "validation-checksum", 0, UINT32_MAX, NULL),
    NUMBER(P, init_checksum, "init-checksum", 0, UINT32_MAX, NULL),
    SWITCH(P, reads_markers, "reads-markers", NULL),
    {0},
};

#define STORED_GROUPS(training)                                                                    \
    {                                                                                              \
        RECIPE_GROUPS(&(training)->recipe), {NULL, limit_flags, &(training)->limits},              \
            {NULL, position_fields, &(training)->position}, {0},                                   \
    }

void checkpoint_save(struct training *training)
{
    if (training->ranks.own != 0)
        return;
    const struct flag_group groups[] = STORED_GROUPS(training);
    struct buffer text = {0};
    flags_write(groups, &text);
    check(attn_trainer_save(training->trainer, training->checkpoint_path.bytes, text.bytes,
                            text.size));
    buffer_free(&text);
}

/* A checkpoint that does not name a flag was trained without what that flag brought. */
static void assume_unnamed(struct training *training)
{
    struct recipe *recipe = &training->recipe;
    recipe_preset(PRESET_SMALL, recipe, &training->limits);
    recipe->merges_per_pair = 0;
    recipe->text_rules = false;
    recipe->pass_tokens = 0;
    training->position.reads_markers = false;
    recipe->holdout_unit = HOLDOUT_BY_PAIR;
    training->position.epochs = UNSET;
    training->position.best = NO_MERIT;
    training->position.init_checksum = UNSET;
}

void checkpoint_load(struct training *training, const struct command_line *line)
{
    const char *path = training->checkpoint_path.bytes;
    check(attn_trainer_load(path, &training->model, &training->trainer));
    struct text text = {0};
    text.bytes = attn_trainer_position(training->trainer, &text.size);

    struct recipe asked = training->recipe;
    struct limits limits = training->limits;
    assume_unnamed(training);
    const struct flag_group groups[] = STORED_GROUPS(training);
    if (!flags_read(groups, text) || training->position.epochs == UNSET)
        die("%s was not written by 'attn train', or by a later release of it", path);
    recipe_require_own_flags(&training->recipe, line);
    const struct flag_group named[] = {RECIPE_GROUPS(&asked), {0}};
    recipe_require_unchanged(named, &training->recipe, line, path);
    given_text_require_settings(&training->given, training->model, path, line);

    if (limits.epochs || limits.updates) {
        training->limits.epochs = limits.epochs;
        training->limits.updates = limits.updates;
    }
    if (flag_given(line, "patience"))
        training->limits.patience = limits.patience;
}
