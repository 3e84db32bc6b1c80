/* Which pairs are trained on, and which validated on. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/outputs.h"
#include "run/escape.h"
#include "train/training.h"

enum {
    HOLDOUT_SHARE = 20,
    LEAST_HOLDOUT = 10 /* Fewer pairs would choose the model by chance. */
};

struct source {
    uint64_t hash;
    int64_t listed; /* How many of the pairs in question have it. */
    int64_t uses;   /* How many of a corpus's do. */
    bool is_held;
};

/* The distinct sources of some pairs, by hash. */
struct sources {
    struct source *at;
    size_t count;
};

static int by_hash(const void *left, const void *right)
{
    uint64_t a = ((const struct source *)left)->hash;
    uint64_t b = ((const struct source *)right)->hash;
    return (a > b) - (a < b);
}

static struct source *find(struct sources sources, struct record record)
{
    struct source key = {.hash = record.source_hash};
    return bsearch(&key, sources.at, sources.count, sizeof key, by_hash);
}

static struct sources count_sources(const struct batches *pairs, const struct corpus *corpus)
{
    struct sources sources = {allocate((size_t)pairs->pairs, sizeof *sources.at), 0};
    for (int64_t i = 0; i < pairs->pairs; i++)
        sources.at[i].hash = batches_record(pairs, i).source_hash;
    qsort(sources.at, (size_t)pairs->pairs, sizeof *sources.at, by_hash);
    for (int64_t i = 0; i < pairs->pairs; i++) {
        if (!sources.count || sources.at[sources.count - 1].hash != sources.at[i].hash)
            sources.at[sources.count++].hash = sources.at[i].hash;
        sources.at[sources.count - 1].listed++;
    }
    corpus_rewind(corpus);
    for (int64_t i = 0; i < corpus->count; i++) {
        struct source *source = find(sources, corpus_next(corpus));
        if (source)
            source->uses++;
    }
    return sources;
}

/* Moves the pairs of the held sources to a corpus of their own. */
static void move_held(struct corpus *corpus, struct sources sources, struct corpus *held)
{
    *held = (struct corpus){.borrows_ids = true, .ids = corpus->ids, .index = temporary_open()};
    FILE *kept = temporary_open();
    corpus_rewind(corpus);
    for (int64_t i = 0; i < corpus->count; i++) {
        struct record record = corpus_next(corpus);
        const struct source *source = find(sources, record);
        bool is_held = source && source->is_held;
        temporary_write(is_held ? held->index : kept, &record, sizeof record);
        held->count += is_held;
    }
    (void)fclose(corpus->index);
    corpus->index = kept;
    corpus->count -= held->count;
    corpus_rewind(corpus);
    corpus_rewind(held);
}

/* Takes the sources of the `candidates` in turn, each with all its pairs, while those fit. */
static void hold_out_sources(struct training *training, struct batches candidates)
{
    struct sources sources = count_sources(&candidates, &training->corpus);
    int64_t held = 0;
    for (int64_t i = 0; i < candidates.pairs; i++) {
        struct source *source = find(sources, batches_record(&candidates, i));
        if (!source->is_held && held + source->uses <= candidates.pairs) {
            source->is_held = true;
            held += source->uses;
        }
    }
    if (2 * held >= lesser(training->recipe.holdout, LEAST_HOLDOUT))
        move_held(&training->corpus, sources, &training->held_corpus);
    free(sources.at);
}

static void remark_on_leaks(const struct training *training)
{
    bool is_given = training->validation_corpus.count > 0;
    struct sources sources = count_sources(&training->validation, &training->corpus);
    int64_t leaks = 0;
    for (size_t i = 0; i < sources.count; i++)
        if (sources.at[i].uses > (is_given ? 0 : sources.at[i].listed))
            leaks += sources.at[i].listed;
    if (leaks)
        note("The training text has the sources of %" PRId64 " of the %" PRId64
             " validation pairs too, which flatters the model%s.",
             leaks, training->validation.pairs, is_given ? "" : "; see --holdout-by");
    free(sources.at);
}

static void copy_held_text(struct training *training, struct spool *text)
{
    struct spool *held = &training->validation_text;
    *held = (struct spool){.name = text->name, .file = temporary_open()};
    for (int64_t i = 0; i < training->validation.pairs; i++) {
        spool_seek(text, batches_record(&training->validation, i).place);
        (void)spool_next(text);
        spool_add(held, (struct text[SIDES]){buffer_text(&text->sides[SOURCE]),
                                             buffer_text(&text->sides[TARGET])});
    }
}

void holdout_choose(struct training *training, struct spool *text)
{
    const struct recipe *recipe = &training->recipe;
    const struct corpus *corpus = &training->corpus;
    const struct corpus *given = &training->validation_corpus;
    int64_t held = given->count ? 0 : lesser(recipe->holdout, corpus->count / HOLDOUT_SHARE);
    if (held < lesser(recipe->holdout, LEAST_HOLDOUT))
        held = 0;
    training->validation =
        (struct batches){.corpus = held ? corpus : given, .pairs = held ? held : given->count};
    bool is_by_source = held && recipe->holdout_unit == HOLDOUT_BY_SOURCE;
    if (is_by_source) {
        hold_out_sources(training, training->validation);
        training->validation.corpus = &training->held_corpus;
        training->validation.pairs = training->held_corpus.count;
        held = 0;
    }
    training->batches =
        (struct batches){.corpus = corpus, .first = held, .pairs = corpus->count - held};
    if (!is_by_source && training->validation.pairs)
        remark_on_leaks(training);
    if (!given->count)
        copy_held_text(training, text);
}

static bool file_holds(const char *path, struct text lines)
{
    if ((uint64_t)file_size(path) != lines.size)
        return false;
    struct buffer old = {0};
    file_read(path, SIZE_MAX, &old);
    bool is_same = text_equals(buffer_text(&old), lines);
    buffer_free(&old);
    return is_same;
}

static void append_row(struct buffer *lines, const struct buffer sides[SIDES])
{
    for (int side = 0; side < SIDES; side++) {
        size_t at = lines->size;
        buffer_append(lines, buffer_text(&sides[side]));
        for (; at < lines->size; at++)
            if (lines->bytes[at] == '\t')
                lines->bytes[at] = ' ';
        buffer_append(lines, text_of(side == SOURCE ? "\t" : "\n"));
    }
}

static void append_record(struct buffer *lines, const struct text fields[SIDES],
                          const struct buffer sides[SIDES])
{
    for (int side = 0; side < SIDES; side++) {
        buffer_append(lines, text_of(side == SOURCE ? "{" : ", "));
        append_json(lines, fields[side]);
        buffer_append(lines, text_of(": "));
        append_json(lines, buffer_text(&sides[side]));
    }
    buffer_append(lines, text_of("}\n"));
}

/* Texts from JSON Lines may have line breaks, so they go back into that form. */
void holdout_save(struct training *training)
{
    const char *path = training->holdout_path;
    struct spool *text = &training->validation_text;
    struct pair_files records = {.jsonl = path, .fields = training->files.fields};
    struct buffer lines = {0};
    spool_rewind(text);
    for (int64_t i = 0; i < text->count; i++) {
        (void)spool_next(text);
        if (records.fields)
            append_record(&lines, pairs_locate(&records, "").fields, text->sides);
        else
            append_row(&lines, text->sides);
    }
    if (training->overwrite || !file_size(path))
        output_replace(path, buffer_text(&lines));
    else if (!file_holds(path, buffer_text(&lines)))
        output_require_empty(path);
    buffer_free(&lines);
}
