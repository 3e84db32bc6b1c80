#include "host/errands.h"

#include <attn/speech.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "host/toy_speech.h"

#define TRY(call, last_error)                                                                      \
    do {                                                                                           \
        if (kept(self, call, last_error) != ATTN_OK)                                               \
            return;                                                                                \
    } while (0)
#define CORE(call) TRY(call, attn_last_error)
#define TEXT(call) TRY(call, attn_text_last_error)

struct job {
    enum errand errand;
    struct trip *trip;
    attn_status status;
    attn_context *context;
    attn_model *model;
    attn_engine *engine;
    attn_translator *translator;
    attn_transcriber *transcriber;
    attn_hypotheses *hypotheses;
    attn_text_results *results[2];
};

/* Keeps the first failure, and returns it. */
static attn_status kept(struct job *self, attn_status status, const char *(*last_error)(void))
{
    if (self->status == ATTN_OK && status != ATTN_OK) {
        self->status = status;
        (void)snprintf(self->trip->error, sizeof self->trip->error, "%s", last_error());
    }
    return self->status;
}

static void release(struct job *self)
{
    attn_engine_free(self->engine);
    attn_text_results_free(self->results[0]);
    attn_text_results_free(self->results[1]);
    attn_hypotheses_free(self->hypotheses);
    attn_transcriber_free(self->transcriber);
    attn_translator_free(self->translator);
    attn_model_free(self->model);
    *self = (struct job){self->errand, self->trip, self->status, .context = self->context};
}

__attribute__((format(printf, 2, 3))) static void note(struct job *self, const char *format, ...)
{
    char *report = self->trip->report;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(report + strlen(report), sizeof self->trip->report - strlen(report), format,
                    arguments);
    va_end(arguments);
}

static void note_bytes(struct job *self, const void *bytes, size_t size)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = hash * 31 + ((const unsigned char *)bytes)[i];
    note(self, "%08x ", hash);
}

struct path {
    char text[PATH_MAX];
};

static struct path inside(const char *folder, const char *name)
{
    struct path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

static attn_status load(struct job *self, const char *name)
{
    return attn_model_load(inside(self->trip->fixtures, name).text, &self->model);
}

static void reach_midway(struct job *self)
{
    void (*midway)(struct trip *) = self->trip->midway;
    self->trip->midway = NULL;
    if (midway)
        midway(self->trip);
}

/* Notes the model's settings, and a score that depends on all its weights. */
static void note_model(struct job *self)
{
    static const int32_t ids[] = {2, 3, 4, 5, 1};
    attn_tensor tokens;
    attn_tensor_2d(&tokens, ATTN_INT32, ids, 1, 5);
    attn_batch batch = {.size = sizeof batch, .source = &tokens, .target = &tokens};
    attn_hypothesis scored = {.size = sizeof scored};
    CORE(attn_model_score(self->context, self->model, &batch, &self->hypotheses));
    CORE(attn_hypotheses_get(self->hypotheses, 0, 0, &scored));
    note_bytes(self, &scored.score, sizeof scored.score);
    size_t size;
    const char *settings = attn_model_asset(self->model, "search.settings", &size);
    note(self, "%.*s", (int)size, settings);
}

/* A call that must fail, for this cause. */
static void note_refusal(struct job *self, attn_status status, const char *cause)
{
    if (status == ATTN_OK)
        note(self, "not refused; ");
    else if (strstr(attn_last_error(), cause))
        note(self, "%s; ", cause);
    else
        CORE(status);
}

/* PyTorch wrote these, with tensors that are not a model's. They are read to the end. */
static void read_pickles(struct job *self)
{
    note_refusal(self, load(self, "zipped"), "'shared.weight' is missing");
    reach_midway(self);
    note_refusal(self, load(self, "old"), "'shared.weight' is missing");
}

static void merge_adapter(struct job *self)
{
    struct path adapter = inside(self->trip->fixtures, "adapter");
    attn_load_args args = {.size = sizeof args, .adapter = adapter.text};
    CORE(attn_model_load_with(inside(self->trip->fixtures, "sharded").text, &args, &self->model));
    reach_midway(self);
    note_model(self);
}

/* The second export replaces the first. */
static void export(struct job *self)
{
    CORE(load(self, "t5"));
    reach_midway(self);
    struct path exported = inside(self->trip->scratch, "exported");
    for (int round = 0; round < 2; round++)
        CORE(attn_model_export(self->model, exported.text));
    release(self);
    CORE(attn_model_load(exported.text, &self->model));
    note_model(self);
}

static void spare_a_folder(struct job *self)
{
    CORE(load(self, "t5"));
    reach_midway(self);
    struct path folder = inside(self->trip->fixtures, "sharded");
    note_refusal(self,
                 attn_model_save(self->model, inside(self->trip->fixtures, "sharded/shard").text),
                 "will not be overwritten");
    note_refusal(self, attn_model_export(self->model, folder.text), "will not be overwritten");
}

static void tokenize(struct job *self)
{
    static const char *const names[ERRANDS - TOKENIZE] = {"bart",  "byt5", "marian",
                                                          "mbart", "nllb", "umt5"};
    const char *name = names[self->errand - TOKENIZE];
    static const char text[] = "the  ﬁne café's <hl> Zorb IS it 1.5</s>漢";
    attn_text_options options;
    attn_text_result tokens = {.size = sizeof tokens}, spelt = {.size = sizeof spelt};
    TEXT(attn_text_options_init(&options, sizeof options));
    options.flags = ATTN_TEXT_PLAIN;
    if (strcmp(name, "nllb") == 0)
        options.source_language = options.target_language = "fra_Latn";
    TEXT(attn_translator_load(inside(self->trip->fixtures, name).text, &self->translator));
    reach_midway(self);
    TEXT(attn_text_tokenize(self->translator, ATTN_TEXT_SOURCE, text, strlen(text), &options,
                            &self->results[0]));
    TEXT(attn_text_results_get(self->results[0], 0, 0, &tokens));
    TEXT(attn_text_detokenize(self->translator, ATTN_TEXT_TARGET, tokens.tokens, tokens.length,
                              &self->results[1]));
    TEXT(attn_text_results_get(self->results[1], 0, 0, &spelt));
    note_bytes(self, tokens.tokens, (size_t)tokens.length * sizeof *tokens.tokens);
    note(self, "%s; ", spelt.text);
}

static void drain(struct job *self)
{
    for (int32_t pending = 1, steps = 1; pending > 0; steps++) {
        CORE(attn_engine_step(self->context, self->engine, 0, &pending));
        if (steps == 3)
            reach_midway(self);
    }
}

static void take_answer(void *user, attn_status status, attn_text_results *results)
{
    struct job *self = user;
    (void)kept(self, status, attn_text_last_error);
    self->results[self->results[0] != NULL] = results;
}

/* Memory that runs out may change the order in which the answers come. */
static void note_answers(struct job *self)
{
    attn_text_result answers[2] = {{.size = sizeof *answers}, {.size = sizeof *answers}};
    for (int i = 0; i < 2; i++)
        TEXT(attn_text_results_get(self->results[i], 0, 0, &answers[i]));
    bool is_swapped = answers[0].score < answers[1].score;
    for (int i = 0; i < 2; i++) {
        note(self, "%s ", answers[i ^ is_swapped].text);
        note_bytes(self, &answers[i ^ is_swapped].score, sizeof answers->score);
    }
}

static void serve(struct job *self)
{
    static const char *const sources[] = {"The cat. The café IS <b>fine</b>.", "the face"};
    static const char *const banned[] = {"the the", NULL};
    CORE(load(self, "bart"));
    CORE(attn_engine_create(self->model, NULL, &self->engine));
    TEXT(attn_translator_create(self->model, &self->translator));
    for (int i = 0; i < 2; i++) {
        attn_text_options options;
        TEXT(attn_text_options_init(&options, sizeof options));
        options.split = i ? ATTN_TEXT_OFF : ATTN_TEXT_AUTO;
        options.banned_phrases = i ? banned : NULL;
        attn_text_request request = {sizeof request,      .source = sources[i], strlen(sources[i]),
                                     .options = &options, take_answer,          self};
        TEXT(attn_text_submit(self->engine, self->translator, &request, NULL));
    }
    drain(self);
    note_answers(self);
}

static int32_t take_segment(void *user, const attn_segment *segment)
{
    note(user, "%s %s %d ", segment->language, segment->text, (int)(1000 * segment->start));
    note_bytes(user, segment->word_times, 2 * sizeof(double) * (size_t)segment->word_count);
    return 0;
}

static void take_outcome(void *user, attn_status status)
{
    (void)kept(user, status, attn_text_last_error);
}

static void transcribe(struct job *self)
{
    static _Thread_local float samples[2 * ATTN_SPEECH_RATE];
    toy_utter(samples, 0, sizeof samples / sizeof *samples, 0.2);
    CORE(load(self, "speech"));
    CORE(attn_engine_create(self->model, NULL, &self->engine));
    TEXT(attn_transcriber_create(self->model, &self->transcriber));
    attn_speech_request request = {sizeof request,
                                   ATTN_SPEECH_WORDS,
                                   .beam = 2,
                                   .samples = samples,
                                   .count = sizeof samples / sizeof *samples,
                                   .prompt = "Ida",
                                   .segment = take_segment,
                                   .done = take_outcome,
                                   .user = self};
    TEXT(attn_speech_submit(self->engine, self->transcriber, &request, NULL));
    drain(self);
}

attn_status run_errand(enum errand errand, struct trip *trip)
{
    static void (*const errands[])(struct job *) = {
        read_pickles, merge_adapter, export, spare_a_folder, serve, transcribe, tokenize};
    struct job job = {.errand = errand, .trip = trip};
    attn_context_options options = {sizeof options, trip->threads, ATTN_GEMM_DETERMINISTIC};
    trip->report[0] = trip->error[0] = '\0';
    if (kept(&job, attn_context_create(&options, &job.context), attn_last_error) == ATTN_OK)
        errands[errand < TOKENIZE ? errand : TOKENIZE](&job);
    release(&job);
    attn_context_free(job.context);
    return job.status;
}
