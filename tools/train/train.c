/* attn train: its command line, and the checks that come before any work. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/compute.h"
#include "base/files.h"
#include "base/outputs.h"
#include "base/precision.h"
#include "commands.h"
#include "train/training.h"

#define T struct training

static const char introduction[] =
    "Usage: attn train --source FILE --target FILE --model FILE [OPTION]...\n"
    "       attn train --tsv FILE [--columns S,T] --model FILE [OPTION]...\n"
    "       attn train --jsonl FILE --fields S,T --model FILE [OPTION]...\n"
    "Train a model on pairs of raw text, and keep the one that validates best.\n"
    "Ctrl-C saves a checkpoint; the same command with --resume goes on from there.\n"
    "With --init, it fine-tunes a model.\n\n"
    "Text may be gzipped, and - is standard input. Values in brackets are those of\n"
    "the preset: try 'attn train --preset paper --help'. --no-NAME undoes a switch.\n";

static const struct flag validation_flags[] = {
    STRING(struct pair_files, sides[SOURCE], "valid-source", "FILE",
           "sentences to validate on; by default some training pairs are held out"),
    STRING(struct pair_files, sides[TARGET], "valid-target", "FILE", "their translations"),
    STRING(struct pair_files, tsv, "valid-tsv", "FILE", "both, laid out as for --tsv"),
    STRING(struct pair_files, jsonl, "valid-jsonl", "FILE", "or both as JSON Lines, with --fields"),
    {0},
};

static const struct flag judge_flags[] = {
    STRING(T, valid_command, "valid-command", "COMMAND",
           "reads their translations and prints a score; the highest chooses the model"),
    {0},
};

static const struct flag init_flags[] = {
    STRING(T, init_path, "init", "PATH",
           "start from this model or pretrained folder, with its tokenizers and text rules"),
    STRING(T, adapter_path, "adapter", "FOLDER", "merge this LoRA adapter into that folder first"),
    FLAG(T, frozen, "freeze", FLAG_LIST, .argument = "PREFIX",
         .help = "leave alone the parameters whose names start so; may be repeated"),
    {0},
};

static const struct flag output_flags[] = {
    STRING(T, model_path, "model", "FILE", "the model to write; checkpoints go to FILE.checkpoint"),
    STRING(T, holdout_path, "save-holdout", "FILE",
           "write the pairs validated on, tab-separated or with --fields as JSON Lines"),
    STRING(T, log.path, "log", "FILE", "write the training's figures as JSON Lines"),
    SWITCH(T, resume, "resume", "go on from the checkpoint, or start if there is nothing yet"),
    SWITCH(T, overwrite, "overwrite", "replace an existing model and checkpoint"),
    NUMBER(T, checkpoint_seconds, "checkpoint-seconds", 0, 1e9,
           "the time between checkpoints within an epoch"),
    NUMBER(T, report_updates, "report-updates", 1, 1e15, "print a line after every N updates"),
    {0},
};

/* Not of the recipe: a checkpoint resumes in either. */
static const struct flag precision_flags[] = {
    CHOICE(T, precision, "precision", precision_names,
           "that of the products, while the weights stay float32; int8 cannot train"),
    {0},
};

static void parse(struct command_line *line, struct training *training,
                  attn_context_options *compute)
{
    const struct flag_group groups[] = {
        {"Text", pair_flags, &training->files},
        {NULL, validation_flags, &training->validation_files},
        {NULL, judge_flags, training},
        {NULL, given_text_flags, &training->given},
        {"Fine-tuning", init_flags, training},
        {NULL, language_flags, &training->given.options},
        {"Stored with the model, for when it runs", rule_flags, &training->given.options},
        {NULL, search_flags, &training->given.search},
        {NULL, sampling_flags, &training->given.search},
        {"Output", output_flags, training},
        {"Stopping", limit_flags, &training->limits},
        {"Computation", compute_flags, compute},
        {NULL, precision_flags, training},
        RECIPE_GROUPS(&training->recipe),
        {0},
    };
    search_settings_init(&training->given.search);
    flags_parse(line, groups); /* Once to find the preset, and again to override it. */
    if (training->recipe.model.architecture == ATTN_ARCHITECTURE_TRANSFORMER &&
        !flag_given(line, "preset"))
        training->recipe.preset = PRESET_TRANSFORMER;
    if (training->init_path && !flag_given(line, "preset"))
        training->recipe.preset = PRESET_FINE_TUNING;
    recipe_preset(training->recipe.preset, &training->recipe, &training->limits);
    training->frozen.size = 0;
    flags_parse(line, groups);
    if (line->wants_help)
        flags_help(introduction, groups);
    (void)pairs_locate(&training->files, "");
    pairs_check_flags(&training->files, &training->validation_files);
    search_settings_finish(&training->given.search, line);
    if (training->precision == ATTN_PRECISION_INT8)
        die_of_usage("int8 is too coarse to train in; train in float32 or bfloat16, and then run "
                     "'attn convert --precision int8'");
    if (training->init_path && training->recipe.preset != PRESET_FINE_TUNING)
        die_of_usage("this --preset makes a new model, which contradicts --init");
    if (!training->model_path)
        die_of_usage("--model is needed: the file to write the model to");
    buffer_printf(&training->checkpoint_path, "%s.checkpoint", training->model_path);
}

/* The path of each text flag, or NULL where it was not given. */
struct inputs {
    const char *paths[10];
};

static struct inputs inputs_of(const struct training *training)
{
    const struct pair_files *text = &training->files;
    const struct pair_files *validation = &training->validation_files;
    return (struct inputs){{text->sides[SOURCE], text->sides[TARGET], text->tsv, text->jsonl,
                            validation->sides[SOURCE], validation->sides[TARGET], validation->tsv,
                            validation->jsonl, training->given.tokenizers[SOURCE],
                            training->given.tokenizers[TARGET]}};
}

/* Two readers of one pipe would each get a part of it. */
static void check_standard_input(const struct training *training)
{
    struct inputs inputs = inputs_of(training);
    int readers = 0;
    for (size_t i = 0; i < COUNT_OF(inputs.paths); i++)
        readers += inputs.paths[i] && strcmp(inputs.paths[i], "-") == 0;
    if (readers > 1)
        die_of_usage("only one file can be standard input");
    if (readers && training->ranks.count > 1)
        die_of_usage("every rank reads the text, so it must be a file and not standard input");
}

static void claim_outputs(const struct training *training)
{
    struct inputs inputs = inputs_of(training);
    for (size_t i = 0; i < COUNT_OF(inputs.paths); i++)
        outputs_spare(inputs.paths[i]);
    outputs_spare_all(training->init_path);
    outputs_spare_all(training->adapter_path);
    output_claim(training->model_path, OUTPUT_REPLACED);
    output_claim(training->checkpoint_path.bytes, OUTPUT_REPLACED);
    if (training->holdout_path)
        output_claim(training->holdout_path, OUTPUT_REPLACED);
    if (training->log.path)
        output_claim(training->log.path, OUTPUT_GROWING);
}

static void require_nothing_lost(const struct training *training)
{
    const char *model = training->model_path;
    const char *checkpoint = training->checkpoint_path.bytes;
    if (!training->is_resumed && file_exists(checkpoint))
        die("%s exists; add --resume to go on with its training, or --overwrite to start again",
            file_exists(model) ? model : checkpoint);
    if (!training->is_resumed && file_exists(model))
        die("%s exists%s; add --overwrite to replace it", model,
            training->resume ? ", but has no checkpoint to resume from" : "");
    if (training->holdout_path && !training->resume)
        output_require_empty(training->holdout_path);
    if (training->log.path && !(training->resume && log_may_continue(training->log.path)))
        output_require_empty(training->log.path);
}

/* Has the library judge the model's options now, and not after the text has been read. */
static void check_model(const struct recipe *recipe)
{
    attn_model_options options = recipe_model(recipe, RESERVED_IDS + 1, RESERVED_IDS + 1);
    attn_model *model = NULL;
    attn_status status = attn_model_create(&options, &model);
    if (status == ATTN_INVALID_ARGUMENT || status == ATTN_UNSUPPORTED)
        die_of_usage("these options give no model: %s", attn_last_error());
    check(status);
    attn_model_free(model);
}

static void plan_model(struct training *training, const struct command_line *line)
{
    if (training->init_path)
        init_load(training, line);
    else if (training->recipe.preset == PRESET_FINE_TUNING)
        die_of_usage("--preset fine-tuning needs --init: the model to start from");
    recipe_reconcile(&training->recipe, line);
    if (training->init_path)
        return;
    const attn_text_options *given = &training->given.options;
    if (training->adapter_path || given->source_language || given->target_language)
        die_of_usage("--adapter, --source-language and --target-language need --init");
    (void)search_settings_resolve(&training->given.search, NULL, NULL);
    check_model(&training->recipe);
    if (training->recipe.joint_vocabulary)
        given_text_share(&training->given);
}

static void start(struct training *training, const struct command_line *line)
{
    bool writes = training->ranks.own == 0;
    check_standard_input(training);
    if (writes)
        claim_outputs(training);
    training->is_resumed = training->resume && file_exists(training->checkpoint_path.bytes);
    training->may_skip_many = training->is_resumed || flag_given(line, "max-length") ||
                              training->recipe.preset == PRESET_PAPER;
    given_text_read(&training->given);
    if (!training->is_resumed)
        plan_model(training, line);
    if (writes && !training->overwrite)
        require_nothing_lost(training);
    double resumers = training->is_resumed;
    ranks_sum_doubles(&resumers, 1);
    if (resumers > 0 && !training->is_resumed)
        die("rank %d cannot see %s", training->ranks.own, training->checkpoint_path.bytes);
    if (training->is_resumed) {
        checkpoint_load(training, line);
        init_require_same(training);
        note("Resuming after update %lld.", (long long)attn_trainer_updates(training->trainer));
    } else if (training->resume) {
        note("There is no %s yet: starting from the beginning.", training->checkpoint_path.bytes);
    }
    if (writes && training->log.path)
        log_open(&training->log, training->resume && log_may_continue(training->log.path));
}

static void release(struct training *training)
{
    batch_free(&training->batch);
    corpus_free(&training->corpus);
    corpus_free(&training->validation_corpus);
    corpus_free(&training->held_corpus);
    spool_free(&training->validation_text);
    log_close(&training->log);
    given_text_free(&training->given);
    attn_trainer_free(training->trainer);
    attn_model_free(training->model);
    attn_context_free(training->context);
    buffer_free(&training->checkpoint_path);
    buffer_free(&training->frozen);
    outputs_end();
}

int command_train(struct command_line *line)
{
    struct training training = {
        .checkpoint_seconds = 300,
        .position = {.best = NO_MERIT,
                     .rate_scale = 1,
                     .init_checksum = UNSET,
                     .reads_markers = true},
    };
    attn_context_options compute;
    check(attn_context_options_init(&compute, sizeof compute));
    parse(line, &training, &compute);

    training.ranks = ranks_start();
    if (training.ranks.own != 0)
        silence_notes();
    start(&training, line);
    training.context = compute_start(&compute);
    if (training.precision == ATTN_PRECISION_BFLOAT16 &&
        !attn_context_has_bfloat16(training.context))
        note("This processor has no bfloat16 products, so --precision bfloat16 will be slower.");
    training_prepare(&training);
    check(attn_trainer_set_precision(training.trainer, training.precision));
    int stopped_by = training_run(&training);
    release(&training);
    ranks_finish();
    if (stopped_by) { /* Dying of the signal tells a calling script to stop too. */
        (void)signal(stopped_by, SIG_DFL);
        (void)raise(stopped_by);
    }
    return stopped_by ? EXIT_FAILURE : EXIT_SUCCESS;
}
