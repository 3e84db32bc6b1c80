/* From text to a corpus, a model and a plan. */
#include <inttypes.h>

#include "train/training.h"

enum {
    VALIDATION_BATCH = 64
};

static void create_trainer(struct training *training)
{
    struct recipe *recipe = &training->recipe;
    attn_trainer_options options = {.size = sizeof options};
    check(attn_trainer_create(training->model, &recipe->trainer, &training->trainer));
    for (const char *prefix = NULL; (prefix = list_next(&training->frozen, prefix));)
        if (attn_trainer_freeze(training->trainer, prefix) != ATTN_OK)
            die_of_usage("--freeze: %s; 'attn info --parameters' lists the names",
                         attn_last_error());
    check(attn_trainer_get_options(training->trainer, &options));
    recipe->trainer.learning_rate = options.learning_rate;

    struct buffer text = {0};
    recipe_write(recipe, &text);
    check(attn_model_set_asset(training->model, RECIPE_ASSET, text.bytes, text.size));
    buffer_free(&text);
}

static void read_text(struct training *training, struct spool *text)
{
    struct pair_files *given = &training->validation_files;
    given->columns = training->files.columns;
    given->fields = training->files.fields;
    given->header = training->files.header;
    given->quoted = training->files.quoted;
    struct pair_layout layout = pairs_locate(&training->files, "");
    /* First, as it is short: its faults are then reported at once. */
    if (given->tsv || given->jsonl || given->sides[SOURCE] || given->sides[TARGET]) {
        struct pair_layout validation_layout = pairs_locate(given, "valid-");
        spool_fill(&training->validation_text, &validation_layout, true);
    }
    spool_fill(text, &layout, false);
}

static void start_anew(struct training *training, struct spool *text)
{
    if (training->init_path)
        adapt_model(training, text);
    else
        training->model =
            vocabulary_create_model(text, &training->recipe, &training->given, training->ranks);
    store_search(training->model, &training->given.search);
    if (training->init_path) {
        create_trainer(training); /* First, so that a wrong --freeze is reported soon. */
        encode_text(training, text);
    } else {
        encode_text(training, text);
        weights_initialize(training);
        create_trainer(training);
    }
    search_fit(training);
    training->position.training_checksum = training->corpus.checksum;
    training->position.validation_checksum = training->validation_corpus.checksum;
}

static void plan_batches(struct training *training)
{
    const struct recipe *recipe = &training->recipe;
    training->schedule = schedule_plan(recipe, &training->limits, training->batches.pairs);
    training->batches.size = training->schedule.batch;
    training->validation.size = lesser(recipe->batch, VALIDATION_BATCH);
    training->batches.sorted = training->validation.sorted = recipe->sort_batches;
    training->batches.pass_tokens = training->validation.pass_tokens = recipe->pass_tokens;
}

static void require_same_text(const struct training *training)
{
    const struct position *position = &training->position;
    bool same = position->training_checksum == training->corpus.checksum;
    if (!same || position->validation_checksum != training->validation_corpus.checksum)
        die("%s was made with other %s text; give the same files to resume",
            training->checkpoint_path.bytes, same ? "validation" : "training");
}

/* Ranks that disagreed would wait for each other forever, or drift apart in silence. */
static void require_ranks_agree(const struct training *training)
{
    struct buffer own = {0};
    struct buffer first = {0};
    buffer_printf(&own, "%u %u %" PRId64 " %" PRId64 " %" PRId64, training->corpus.checksum,
                  training->validation_corpus.checksum, attn_trainer_updates(training->trainer),
                  training->position.epochs, training->position.batches);
    buffer_append(&first, buffer_text(&own));
    ranks_broadcast(&first);
    if (!text_equals(buffer_text(&own), buffer_text(&first)))
        die("rank %d sees other text or another checkpoint than rank 0; all need the same files",
            training->ranks.own);
    buffer_free(&own);
    buffer_free(&first);
}

static int64_t weights_count(const attn_parameters *table)
{
    int64_t count = 0;
    for (int32_t i = 0; i < attn_parameters_count(table); i++) {
        attn_tensor view;
        check(attn_parameters_describe(table, attn_parameters_name(table, i), &view));
        count += elements_of(&view);
    }
    return count;
}

static void describe(struct training *training)
{
    attn_model_options options = options_of(training->model);
    attn_tensor gradients;
    check(attn_gradients_view(attn_trainer_gradients(training->trainer), &gradients));
    int threads = attn_context_threads(training->context);
    int64_t parameters = weights_count(attn_model_parameters(training->model));
    note("Model: %" PRId64 " parameters, %d source and %d target tokens.", parameters,
         options.source_vocabulary, options.target_vocabulary);
    if (gradients.shape[0] < parameters)
        note("%" PRId64 " of them are frozen.", parameters - gradients.shape[0]);
    note("Training on %" PRId64 " pair%s in batches of %" PRId64 ", for up to %" PRId64
         " update%s, on %d thread%s.",
         training->batches.pairs, plural(training->batches.pairs), training->batches.size,
         training->schedule.updates, plural(training->schedule.updates), threads, plural(threads));
    if (training->ranks.count > 1)
        note("Each of %d ranks takes its share of every batch.", training->ranks.count);
    if (training->validation.pairs)
        note("Validating on %" PRId64 " pair%s%s.", training->validation.pairs,
             plural(training->validation.pairs),
             training->validation_corpus.count ? "" : " held out from the training text");
    else
        note("Nothing to validate on: the latest model will be kept.");

    struct log *log = &training->log;
    log_begin(log, "start");
    log_integer(log, "pairs", training->batches.pairs);
    log_integer(log, "validation_pairs", training->validation.pairs);
    log_integer(log, "parameters", parameters);
    log_integer(log, "batch", training->batches.size);
    log_integer(log, "update", attn_trainer_updates(training->trainer));
    log_integer(log, "updates", training->schedule.updates);
    log_integer(log, "epochs",
                divide_up(training->schedule.updates, training->schedule.epoch_updates));
    log_end(log);
}

void training_prepare(struct training *training)
{
    struct spool text = {0};
    read_text(training, &text);
    if (training->trainer) {
        given_text_require_same(&training->given, training->model, training->checkpoint_path.bytes);
        encode_text(training, &text);
        require_same_text(training);
    } else {
        start_anew(training, &text);
    }
    require_ranks_agree(training);
    holdout_choose(training, &text);
    spool_free(&text);
    if (training->valid_command && !training->validation.pairs)
        die("--valid-command needs text to validate on, and there is too little to hold any out; "
            "give --valid-source and --valid-target");
    plan_batches(training);
    if (training->holdout_path && training->ranks.own == 0)
        holdout_save(training);
    describe(training);
}
