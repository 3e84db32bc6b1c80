/* One run of `attn train`. */
#ifndef TOOLS_TRAIN_TRAINING_H
#define TOOLS_TRAIN_TRAINING_H

#include <math.h>
#include <signal.h>

#include "train/batches.h"
#include "train/log.h"
#include "train/schedule.h"
#include "train/vocabulary.h"

/* How good a model is. */
struct merit {
    double loss;  /* Per validation token; 0 if there is nothing to validate on. */
    double score; /* Of --valid-command, or NaN. */
};

#define NO_MERIT ((struct merit){INFINITY, NAN})

/* Where the training is. A checkpoint holds this, the recipe and the limits as lines NAME=VALUE. */
struct position {
    int64_t epochs;      /* Finished, and validated. */
    int64_t batches;     /* Used in the next one. */
    double loss, tokens; /* Sums over those batches. */
    struct merit best;   /* At the end of an epoch. It decides on plateaus and patience. */
    int64_t best_epoch;
    double rate_scale; /* What plateaus have left of the learning rate. */
    int64_t training_checksum, validation_checksum;
    int64_t init_checksum; /* Of the weights that a fine-tuning started from, or UNSET. */
    bool reads_markers;    /* The text was tokenized without ATTN_TEXT_PLAIN. */
};

struct training {
    /* From the command line. */
    struct pair_files files, validation_files;
    const char *model_path, *init_path, *adapter_path, *holdout_path, *valid_command;
    struct buffer frozen; /* A list of prefixes. */
    struct given_text given;
    bool resume, overwrite;
    float checkpoint_seconds;
    int64_t report_updates;
    int32_t precision;
    struct recipe recipe;
    struct limits limits;

    struct buffer checkpoint_path;
    bool is_resumed;     /* There was a checkpoint. */
    bool has_new_prefix; /* Other than that of the model of --init. */
    bool may_skip_many;  /* The user chose the length above which pairs are skipped. */
    struct ranks ranks;
    attn_context *context;
    attn_model *model;
    attn_trainer *trainer;
    struct log log;
    struct position position;

    struct corpus corpus, validation_corpus, held_corpus;
    struct spool validation_text;
    struct batches batches, validation; /* The latter may have no pairs. */
    struct schedule schedule;
    struct batch batch;
};

static inline attn_model_options options_of(const attn_model *model)
{
    attn_model_options options = {.size = sizeof options};
    check(attn_model_get_options(model, &options));
    return options;
}

/* checkpoint.c */
void checkpoint_save(struct training *training);

/* Restores the trainer, recipe, limits and position. Dies if the line asks for another recipe. */
void checkpoint_load(struct training *training, const struct command_line *line);

/* init.c: loads the model of --init, and fits the recipe to it. Dies if the line contradicts it. */
void init_load(struct training *training, const struct command_line *line);

/* Dies if --init or --freeze is given, and is not what the loaded checkpoint was made with. */
void init_require_same(const struct training *training);

/* prepare.c: reads the text and, unless a checkpoint gave them, makes the model and trainer. */
void training_prepare(struct training *training);

/* adapt.c: fits the model of --init to the text. It may replace it, so it comes before a trainer.
 */
void adapt_model(struct training *training, struct spool *text);

/* search.c: gives the model a search that can write the targets of its encoded corpus. */
void search_fit(struct training *training);

/* encode.c: whether the model generates with its stored prefix and languages, or translates. */
bool model_generates(const attn_model *model);

/* Makes the corpora of this text and of the validation text, with the model's tokenizers.
 */
void encode_text(struct training *training, struct spool *text);

/* weights.c: draws them for a new model, whose corpus has been encoded. */
void weights_initialize(struct training *training);

/* holdout.c: divides the pairs, whose text this is, between training and validation. */
void holdout_choose(struct training *training, struct spool *text);

/* Writes --save-holdout, or dies if that would lose what the file holds. */
void holdout_save(struct training *training);

/* judge.c: what --valid-command says of the model's translations. NaN, with a remark, if it fails
 * or if `*stop` becomes other than 0. */
double judge(struct training *training, const attn_model *model, const volatile sig_atomic_t *stop);

/* epochs.c: trains to the limits. Returns the signal that stopped it early, or 0. */
int training_run(struct training *training);

#endif
