/* From text to a corpus, a model and a plan. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "text/assets.h"
#include "train/training.h"
#include "train/vocabulary.h"

enum {
    HOLDOUT_SHARE = 20,
    LEAST_HOLDOUT = 10,      /* Fewer pairs would choose the model by chance. */
    VALIDATION_LENGTH = 250, /* So that a low --max-length does not make validation easier. */
    VALIDATION_BATCH = 64,
    SLOW_PAIRS = 100000 /* Enough for a wait that needs explaining. */
};

static void create_trainer(struct training *training)
{
    struct recipe *recipe = &training->recipe;
    check(attn_parameters_initialize(attn_model_parameters(training->model), recipe->initialization,
                                     recipe->seed));
    attn_trainer_options options = recipe_trainer(recipe);
    check(attn_trainer_create(training->model, &options, &training->trainer));
    check(attn_trainer_get_options(training->trainer, &options));
    recipe->learning_rate = options.learning_rate;

    const struct flag_group groups[] = {RECIPE_GROUPS(recipe), {0}};
    struct buffer text = {0};
    flags_write(groups, &text);
    check(attn_model_set_asset(training->model, RECIPE_ASSET, text.bytes, text.size));
    buffer_free(&text);
}

static void create_model(struct training *training, struct spool *text,
                         struct tokenizer *tokenizers[SIDES])
{
    struct buffer bytes[SIDES] = {0};
    note("Learning the vocabulary from %" PRId64 " pair%s.", text->count, plural(text->count));
    if (training->ranks.own == 0)
        vocabulary_learn(text, &training->recipe, bytes);
    for (int side = 0; side < SIDES; side++) {
        ranks_broadcast(&bytes[side]);
        tokenizers[side] = vocabulary_load(&bytes[side]);
    }
    attn_model_options options = recipe_model(&training->recipe, tokenizer_size(tokenizers[SOURCE]),
                                              tokenizer_size(tokenizers[TARGET]));
    check(attn_model_create(&options, &training->model));
    for (int side = 0; side < SIDES; side++) {
        assets_store(training->model, side, buffer_text(&bytes[side]), tokenizers[side]);
        buffer_free(&bytes[side]);
    }
}

/* Consumes the text. */
static void encode(struct corpus *corpus, struct spool *text, struct tokenizer *tokenizers[SIDES],
                   int32_t max_length)
{
    if (text->count >= SLOW_PAIRS)
        note("Encoding %" PRId64 " pairs.", text->count);
    corpus_encode(corpus, text, tokenizers, max_length);
    if (corpus->empty)
        note("%s: skipped %" PRId64 " pair%s with an empty side.", text->name, corpus->empty,
             plural(corpus->empty));
    if (corpus->overlong)
        note("%s: skipped %" PRId64 " pair%s longer than %d tokens.", text->name, corpus->overlong,
             plural(corpus->overlong), max_length);
    if (corpus->count == 0)
        die("%s: no pair is left%s", text->name, corpus->overlong ? "; see --max-length" : "");
    spool_free(text);
}

static void read_corpora(struct training *training, struct tokenizer *tokenizers[SIDES])
{
    struct pair_files *given = &training->validation_files;
    bool validates = given->tsv || given->sides[SOURCE] || given->sides[TARGET];
    given->columns = training->files.columns;
    given->header = training->files.header;
    given->quoted = training->files.quoted;
    struct pair_layout layout = pairs_locate(&training->files, "");
    struct spool text = {0};
    struct spool validation_text = {0};
    if (validates) { /* First, as it is short: its faults are then reported at once. */
        struct pair_layout validation_layout = pairs_locate(given, "valid-");
        spool_fill(&validation_text, &validation_layout);
    }
    spool_fill(&text, &layout);

    if (training->model)
        for (int side = 0; side < SIDES; side++)
            tokenizers[side] = assets_load(training->model, side, training->checkpoint_path.bytes);
    else
        create_model(training, &text, tokenizers);

    int32_t max_length = training->recipe.max_length;
    encode(&training->corpus, &text, tokenizers, max_length);
    if (validates)
        encode(&training->validation_corpus, &validation_text, tokenizers,
               (int32_t)greater(max_length, VALIDATION_LENGTH));
}

static void plan_batches(struct training *training)
{
    const struct recipe *recipe = &training->recipe;
    const struct corpus *corpus = &training->corpus;
    const struct corpus *given = &training->validation_corpus;
    int64_t held = given->count ? 0 : lesser(recipe->holdout, corpus->count / HOLDOUT_SHARE);
    if (held < lesser(recipe->holdout, LEAST_HOLDOUT))
        held = 0;
    training->schedule = schedule_plan(recipe, &training->limits, corpus->count - held);
    training->batches = (struct batches){
        .corpus = corpus,
        .first = held,
        .pairs = corpus->count - held,
        .size = training->schedule.batch,
        .sorted = recipe->sort_batches,
    };
    training->validation = (struct batches){
        .corpus = held ? corpus : given,
        .pairs = held ? held : given->count,
        .size = lesser(recipe->batch, VALIDATION_BATCH),
        .sorted = recipe->sort_batches,
    };
}

static void save_holdout(struct training *training, struct tokenizer *tokenizers[SIDES])
{
    struct batches pairs = training->validation;
    pairs.size = pairs.sorted = 1;
    struct buffer text = {0};
    for (int64_t i = 0; i < pairs.pairs; i++) {
        (void)batches_read(&pairs, 0, i, (struct ranks){.count = 1}, &training->batch);
        for (int side = 0; side < SIDES; side++) {
            const struct ids *ids = &training->batch.sides[side].joined;
            tokenizer_decode(tokenizers[side], ids->at, ids->count - 1, &text);
            buffer_append(&text, text_of(side == SOURCE ? "\t" : "\n"));
        }
    }
    FILE *file = fopen(training->holdout_path, "w");
    if (!file || fputs(buffer_text(&text).bytes, file) < 0 || fclose(file) != 0)
        die("cannot write %s: %s", training->holdout_path, strerror(errno));
    buffer_free(&text);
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

static void describe(const struct training *training)
{
    attn_model_options options = {.size = sizeof options};
    attn_tensor gradients;
    check(attn_model_get_options(training->model, &options));
    check(attn_gradients_view(attn_trainer_gradients(training->trainer), &gradients));
    int threads = attn_context_threads(training->context);
    note("Model: %" PRId64 " parameters, %d source and %d target tokens.", gradients.shape[0],
         options.source_vocabulary, options.target_vocabulary);
    note("Training on %" PRId64 " pair%s in batches of %" PRId64 ", for up to %" PRId64
         " update%s, on %d thread%s.",
         training->batches.pairs, plural(training->batches.pairs), training->batches.size,
         training->schedule.updates, plural(training->schedule.updates), threads, plural(threads));
    if (training->ranks.count > 1)
        note("Each of %d ranks takes its share of every batch.", training->ranks.count);
    if (training->validation.pairs)
        note("Validating on %" PRId64 " pair%s%s.", training->validation.pairs,
             plural(training->validation.pairs),
             training->batches.first ? " held out from the training text" : "");
    else
        note("Nothing to validate on: the latest model will be kept.");
}

void training_prepare(struct training *training)
{
    struct tokenizer *tokenizers[SIDES];
    read_corpora(training, tokenizers);
    if (training->trainer) {
        require_same_text(training);
    } else {
        create_trainer(training);
        training->position = (struct position){
            .best_loss = INFINITY,
            .rate_scale = 1,
            .training_checksum = training->corpus.checksum,
            .validation_checksum = training->validation_corpus.checksum,
        };
    }
    require_ranks_agree(training);
    plan_batches(training);
    if (training->holdout_path && training->ranks.own == 0)
        save_holdout(training, tokenizers);
    for (int side = 0; side < SIDES; side++)
        tokenizer_free(tokenizers[side]);
    describe(training);
}
