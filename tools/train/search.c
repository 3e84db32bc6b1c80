/* The search that a trained model keeps: it must let the model write its own targets. */
#include <string.h>

#include "train/training.h"

enum {
    LEAST_RATIO = 2,
    MARGIN = 10,
    LEAST_FIXED_LIMIT = 512 /* As for a model that has no limit of its own. */
};

/* A limit above every pair, which rises with the source half again as fast as the targets do. */
static struct length_limit covering_limit(const struct corpus *corpus)
{
    int64_t totals[SIDES] = {0};
    corpus_rewind(corpus);
    for (int64_t i = 0; i < corpus->count; i++) {
        struct record record = corpus_next(corpus);
        for (int side = 0; side < SIDES; side++)
            totals[side] += record.lengths[side];
    }
    int64_t ratio =
        greater(LEAST_RATIO, divide_up(3 * totals[TARGET], greater(1, 2 * totals[SOURCE])));
    int64_t excess = 0;
    corpus_rewind(corpus);
    for (int64_t i = 0; i < corpus->count; i++) {
        struct record record = corpus_next(corpus);
        excess = greater(excess, record.lengths[TARGET] - ratio * record.lengths[SOURCE]);
    }
    return (struct length_limit){(int32_t)(MARGIN + excess), (int32_t)ratio};
}

static int32_t fixed_limit(const struct corpus *corpus, int32_t positions)
{
    int64_t limit = LEAST_FIXED_LIMIT;
    corpus_rewind(corpus);
    for (int64_t i = 0; i < corpus->count; i++)
        limit = greater(limit, LEAST_RATIO * (int64_t)corpus_next(corpus).lengths[TARGET]);
    return (int32_t)(positions ? lesser(limit, positions - 1) : limit);
}

static bool repeats_a_run(const struct ids *ids, size_t run)
{
    for (size_t later = 1; later + run <= ids->count; later++)
        for (size_t at = 0; at < later; at++)
            if (memcmp(ids->at + at, ids->at + later, run * sizeof *ids->at) == 0)
                return true;
    return false;
}

static bool some_target_repeats(const struct corpus *corpus, int32_t run)
{
    struct batch batch = {0};
    bool repeats = false;
    corpus_rewind(corpus);
    for (int64_t i = 0; i < corpus->count && !repeats; i++) {
        struct record record = corpus_next(corpus);
        batch_clear(&batch);
        corpus_read(corpus, &record, &batch);
        repeats = repeats_a_run(&batch.sides[TARGET].joined, (size_t)run);
    }
    batch_free(&batch);
    return repeats;
}

/* The lengths and the ban that a model came with suited the targets that it had then. */
static void replace_inherited(struct training *training)
{
    struct search_settings fitted;
    search_settings_init(&fitted);
    struct search_settings unset = fitted;
    unset.options.flags |= ATTN_SEARCH_SKIP_UNSUPPORTED;
    attn_search_options old = search_settings_resolve(&unset, training->model, NULL).options;

    if (old.min_length != ATTN_UNSET)
        fitted.options.min_length = 0;
    if (old.max_length != ATTN_UNSET || model_generates(training->model))
        fitted.options.max_length =
            fixed_limit(&training->corpus, options_of(training->model).max_positions);
    if (old.no_repeat_ngram > 0 && training->given.search.options.no_repeat_ngram == ATTN_UNSET &&
        some_target_repeats(&training->corpus, old.no_repeat_ngram)) {
        fitted.options.no_repeat_ngram = 0;
        note("The targets repeat runs of %d tokens, so the model no longer bans that.",
             old.no_repeat_ngram);
    }
    store_search(training->model, &fitted);
}

void search_fit(struct training *training)
{
    check_learning(raise_length_limit(training->model, covering_limit(&training->corpus)));
    if (training->init_path)
        replace_inherited(training);
}
