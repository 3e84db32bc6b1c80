/* Checking a request, and the two ways to run one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

enum {
    DEFAULT_BEAM = 5
};

static attn_status check_request(const attn_speech_request *request)
{
    if (request->flags & ~(uint32_t)(ATTN_SPEECH_TRANSLATE | ATTN_SPEECH_WORDS))
        return speech_fail(ATTN_UNSUPPORTED, "flags: %#x has a bit that this release does not know",
                           request->flags);
    REQUIRE(request->beam >= 0 && request->beam <= ATTN_MAX_BEAM,
            "beam: %d, but must be from 1 to %d", request->beam, ATTN_MAX_BEAM);
    REQUIRE(request->samples || !request->count, "samples: must not be NULL with a count");
    REQUIRE(!request->samples || !request->read, "samples: must be NULL with `read`");
    REQUIRE(request->segment, "segment: must not be NULL");
    return ATTN_OK;
}

static attn_status choose_language(struct job *job, const char *code)
{
    bool is_multilingual = job->transcriber->is_multilingual;
    job->is_language_fixed = code || !is_multilingual;
    REQUIRE(is_multilingual || !(job->request.flags & ATTN_SPEECH_TRANSLATE),
            "translate: the model knows only English");
    return code ? speech_find_language(job->transcriber, code, &job->language) : ATTN_OK;
}

static void keep_prompt(struct job *job, const attn_text_result *result)
{
    int32_t *end = job->prompt + MAX_PROMPT, *kept = end;
    for (int32_t i = result->length - 1; i >= 0 && kept > job->prompt; i--)
        if (result->tokens[i] < job->transcriber->tokens.end)
            *--kept = result->tokens[i];
    job->prompt_count = (int32_t)(end - kept);
    memmove(job->prompt, kept, (size_t)job->prompt_count * sizeof *kept);
}

/* Like all that Whisper writes, it starts with a space. */
static attn_status read_prompt(struct job *job, const char *prompt)
{
    prompt += strspn(prompt, " \t\r\n");
    size_t size = strlen(prompt);
    if (size == 0)
        return ATTN_OK;
    char *spaced = malloc(size + 2);
    if (!spaced)
        return out_of_memory();
    spaced[0] = ' ';
    memcpy(spaced + 1, prompt, size + 1);

    attn_text_options options;
    (void)attn_text_options_init(&options, sizeof options);
    options.flags |= ATTN_TEXT_PLAIN;
    attn_text_results *results = NULL;
    attn_text_result result = {.size = sizeof result};
    attn_status status = attn_text_tokenize(job->transcriber->translator, ATTN_TEXT_SOURCE, spaced,
                                            size + 1, &options, &results);
    status = status == ATTN_OK ? attn_text_results_get(results, 0, 0, &result) : status;
    if (status == ATTN_OK)
        keep_prompt(job, &result);
    attn_text_results_free(results);
    free(spaced);
    return status == ATTN_OK ? status : speech_fail(status, "prompt: %s", attn_text_last_error());
}

static attn_status start(struct job *job, int64_t *id)
{
    attn_speech_request *request = &job->request;
    TRY(choose_language(job, request->language));
    TRY(read_prompt(job, request->prompt ? request->prompt : ""));
    request->language = request->prompt = NULL;
    request->beam = request->beam ? request->beam : DEFAULT_BEAM;
    return speech_start(job, id);
}

/* `outcome` is NULL, or receives the status in place of the request's `done`. */
static attn_status submit(attn_engine *engine, const attn_transcriber *transcriber,
                          const attn_speech_request *request, attn_status *outcome, int64_t *id)
{
    attn_speech_request known;
    TRY(speech_read_request(request, &known));
    TRY(check_request(&known));
    REQUIRE(outcome || known.done, "done: must not be NULL");
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return out_of_memory();
    job->engine = engine;
    job->transcriber = speech_retain(transcriber);
    job->request = known;
    job->outcome = outcome;
    attn_status status = start(job, id);
    if (status != ATTN_OK)
        speech_free_job(job);
    return status;
}

attn_status attn_speech_submit(attn_engine *engine, const attn_transcriber *transcriber,
                               const attn_speech_request *request, int64_t *id)
{
    REQUIRE(engine, "engine: must not be NULL");
    REQUIRE(transcriber, "transcriber: must not be NULL");
    REQUIRE(attn_engine_model(engine) == transcriber->model,
            "engine: its model is not the transcriber's");
    return submit(engine, transcriber, request, NULL, id);
}

attn_status attn_speech_transcribe(attn_context *context, const attn_transcriber *transcriber,
                                   const attn_speech_request *request)
{
    REQUIRE(context, "context: must not be NULL");
    REQUIRE(transcriber, "transcriber: must not be NULL");
    attn_engine *engine = NULL;
    TRY(from_core(attn_engine_create(transcriber->model, NULL, &engine)));
    attn_status outcome = ATTN_OK, status = submit(engine, transcriber, request, &outcome, NULL);
    for (int32_t pending = 1; status == ATTN_OK && pending > 0;)
        status = from_core(attn_engine_step(context, engine, 0, &pending));

    /* Freeing the engine ends a request that is left, with a message that is not the cause. */
    char cause[256];
    (void)snprintf(cause, sizeof cause, "%s", attn_text_last_error());
    attn_status before = outcome;
    attn_engine_free(engine);
    if (outcome != before)
        return speech_fail(status, "%s", cause);
    return status == ATTN_OK ? outcome : status;
}
