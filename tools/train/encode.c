/* The text as token ids, and what the user must know of the pairs that this changes. */
#include <inttypes.h>
#include <string.h>

#include "train/training.h"

enum {
    VALIDATION_LENGTH = 250, /* So that a low --max-length does not make validation easier. */
    SAMPLED_PAIRS = 2000,
    REMARKABLE_SHARE = 50, /* One in. */
    SKIPPABLE_SHARE = 10,
    SLOW_PAIRS = 100000 /* Enough for a wait that needs explaining. */
};

static bool generates(const attn_translator *translator)
{
    int32_t answer = 0;
    check_text(attn_text_generates(translator, NULL, &answer));
    return answer;
}

static void encode(struct corpus *corpus, struct spool *text, const struct encoding *encoding)
{
    if (text->drifts_from && !generates(encoding->translator)) /* An answer may have any length. */
        note("%s: from about line %" PRId64 ", the lengths of sources and targets do not go "
             "together. Check that line N of one side is the translation of line N of the other.",
             text->name, text->drifts_from);
    if (text->count >= SLOW_PAIRS)
        note("Encoding %" PRId64 " pairs.", text->count);
    corpus_encode(corpus, text, encoding);
}

static void report(const struct corpus *corpus, const char *name, int32_t max_length)
{
    if (corpus->empty)
        note("%s: skipped %" PRId64 " pair%s with an empty side.", name, corpus->empty,
             plural(corpus->empty));
    if (corpus->overlong)
        note("%s: skipped %" PRId64 " pair%s longer than %d tokens.", name, corpus->overlong,
             plural(corpus->overlong), max_length);
    if (corpus->truncated)
        note("%s: cut %" PRId64 " source%s to %d tokens.", name, corpus->truncated,
             plural(corpus->truncated), max_length);
    if (corpus->count == 0)
        die("%s: no pair is left%s", name,
            corpus->overlong ? "; see --max-length and --truncate" : "");
}

/* `most` is the highest --max-length that would have an effect. */
static void require_few_skipped(const struct corpus *corpus, const char *name,
                                const struct encoding *encoding, int64_t most)
{
    int64_t pairs = corpus->count + corpus->overlong;
    if (corpus->overlong * SKIPPABLE_SHARE <= pairs)
        return;
    struct buffer ways = {0};
    if (encoding->max_length < most)
        buffer_printf(&ways, "a --max-length of up to %" PRId64 " to train on them, ", most);
    if (!encoding->truncates)
        buffer_printf(&ways, "--truncate to cut their sources, ");
    die("%s: %" PRId64 " of the %" PRId64 " pairs are longer than %d tokens%s; give %s%s"
        "--max-length %d to skip them",
        name, corpus->overlong, pairs, encoding->max_length,
        encoding->max_length < most ? "" : ", which is all that the model takes",
        ways.size ? ways.bytes : "", ways.size ? "or " : "", encoding->max_length);
}

/* A vocabulary grows by characters only, and one of whole words does not grow. */
static void remark_on_unknowns(const struct corpus *corpus, const attn_translator *translator)
{
    int64_t pairs = lesser(corpus->count, SAMPLED_PAIRS);
    int64_t lacking[SIDES] = {0};
    struct batch batch = {0};
    for (int64_t i = 0; i < pairs; i++) {
        struct record record = corpus_record(corpus, i * corpus->count / pairs);
        batch_clear(&batch);
        corpus_read(corpus, &record, &batch);
        for (int side = 0; side < SIDES; side++) {
            bool lacks = false;
            for (int32_t at = 0; at < record.lengths[side] && !lacks; at++)
                lacks = strcmp(attn_text_piece(translator, side, batch.sides[side].joined.at[at]),
                               "<unk>") == 0;
            lacking[side] += lacks;
        }
    }
    batch_free(&batch);
    for (int side = 0; side < SIDES; side++)
        if (lacking[side] * REMARKABLE_SHARE >= pairs)
            note("%.0f%% of the %ss have text that the model's tokenizer lacks, and that it cannot "
                 "learn.",
                 100.0 * (double)lacking[side] / (double)pairs, side_name(side));
}

bool model_generates(const attn_model *model)
{
    attn_translator *translator = translator_of(model, "the model");
    bool answer = generates(translator);
    attn_translator_free(translator);
    return answer;
}

void encode_text(struct training *training, struct spool *text)
{
    attn_translator *translator = translator_of(training->model, training->checkpoint_path.bytes);
    attn_model_options model = options_of(training->model);
    int64_t most = MAX_SENTENCE_TOKENS;
    if (model.max_positions)
        most = lesser(most, model.max_positions - 1);
    struct encoding encoding = {
        .translator = translator,
        .max_length = (int32_t)lesser(training->recipe.max_length, most),
        .truncates = training->recipe.truncates,
    };
    check_text(attn_text_options_init(&encoding.options, sizeof encoding.options));
    encoding.options.flags = training->position.reads_markers ? 0 : ATTN_TEXT_PLAIN;

    encode(&training->corpus, text, &encoding);
    if (!training->may_skip_many)
        require_few_skipped(&training->corpus, text->name, &encoding, most);
    report(&training->corpus, text->name, encoding.max_length);
    if (training->validation_text.count) {
        if (!encoding.truncates)
            encoding.max_length =
                (int32_t)lesser(greater(encoding.max_length, VALIDATION_LENGTH), most);
        encode(&training->validation_corpus, &training->validation_text, &encoding);
        report(&training->validation_corpus, training->validation_text.name, encoding.max_length);
    }
    if (training->position.init_checksum != UNSET)
        remark_on_unknowns(&training->corpus, translator);
    attn_translator_free(translator);
}
