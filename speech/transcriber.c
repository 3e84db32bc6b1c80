#include "transcriber.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ENGLISH_VOCABULARY = 51864 /* That of the English-only models; the others' is larger. */
};

static const char *name_of(const attn_transcriber *self, int32_t token)
{
    const char *name = attn_text_piece(self->translator, ATTN_TEXT_TARGET, token);
    return name ? name : "";
}

static attn_status find_token(const attn_transcriber *self, const char *name, int32_t *token)
{
    for (*token = self->options.target_vocabulary - 1; *token >= 0; --*token)
        if (strcmp(name_of(self, *token), name) == 0)
            return ATTN_OK;
    return speech_fail(ATTN_BAD_FILE, "the tokenizer has no token %s, which Whisper needs", name);
}

/* By name, as their ids differ between models. */
static attn_status find_controls(attn_transcriber *self)
{
    struct controls *tokens = &self->tokens;
    TRY(find_token(self, "<|endoftext|>", &tokens->end));
    TRY(find_token(self, "<|startoftranscript|>", &tokens->start));
    TRY(find_token(self, "<|translate|>", &tokens->translate));
    TRY(find_token(self, "<|transcribe|>", &tokens->transcribe));
    TRY(find_token(self, "<|startofprev|>", &tokens->previous));
    TRY(find_token(self, "<|notimestamps|>", &tokens->no_times));
    tokens->no_speech = tokens->no_times - 1; /* It has had two names. */
    return ATTN_OK;
}

static attn_status list_languages(attn_transcriber *self)
{
    int32_t first = self->tokens.start + 1, count = self->tokens.translate - first;
    self->is_multilingual = self->options.target_vocabulary > ENGLISH_VOCABULARY;
    TRY(speech_read_flag(self->model, "is_multilingual", &self->is_multilingual));
    if (!self->is_multilingual) {
        memcpy(self->languages[self->language_count++], "en", sizeof "en");
        return ATTN_OK;
    }
    if (count < 1 || count > MAX_LANGUAGES)
        return speech_fail(ATTN_BAD_FILE, "the tokenizer's languages are not where Whisper's are");
    for (int32_t i = 0; i < count; i++)
        if (sscanf(name_of(self, first + i), "<|%7[a-z]|>", self->languages[i]) != 1)
            return speech_fail(ATTN_BAD_FILE, "token %d should name a language", first + i);
    self->language_count = count;

    int32_t others = self->options.target_vocabulary - count;
    self->not_languages = calloc((size_t)others, sizeof *self->not_languages);
    if (!self->not_languages)
        return out_of_memory();
    for (int32_t i = 0; i < others; i++)
        self->not_languages[i] = i < first ? i : i + count;
    return ATTN_OK;
}

static attn_status start(attn_transcriber *self)
{
    self->options.size = sizeof self->options;
    TRY(from_core(attn_model_get_options(self->model, &self->options)));
    if (!self->options.mel_bins)
        return speech_fail(ATTN_UNSUPPORTED, "this is a text model; transcribing needs a speech "
                                             "model, such as openai/whisper-base");
    TRY(attn_translator_create(self->model, &self->translator));
    TRY(find_controls(self));
    return list_languages(self);
}

attn_status attn_transcriber_create(const attn_model *model, attn_transcriber **transcriber)
{
    REQUIRE(model, "model: must not be NULL");
    REQUIRE(transcriber, "transcriber: must not be NULL");
    attn_transcriber *self = calloc(1, sizeof *self);
    if (!self)
        return out_of_memory();
    atomic_init(&self->references, 1);
    self->model = attn_model_retain(model);
    attn_status status = start(self);
    if (status == ATTN_OK)
        *transcriber = self;
    else
        attn_transcriber_free(self);
    return status;
}

attn_transcriber *speech_retain(const attn_transcriber *self)
{
    attn_transcriber *shared = (attn_transcriber *)self;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void attn_transcriber_free(attn_transcriber *transcriber)
{
    if (!transcriber || atomic_fetch_sub(&transcriber->references, 1) > 1)
        return;
    free(transcriber->not_languages);
    attn_translator_free(transcriber->translator);
    attn_model_free(transcriber->model);
    free(transcriber);
}

const char *attn_speech_language(const attn_transcriber *transcriber, int32_t index)
{
    bool exists = transcriber && index >= 0 && index < transcriber->language_count;
    return exists ? transcriber->languages[index] : NULL;
}

attn_status speech_find_language(const attn_transcriber *self, const char *code, int32_t *language)
{
    char known[sizeof self->languages + 1] = "";
    size_t used = 0;
    for (*language = 0; *language < self->language_count; ++*language) {
        const char *each = self->languages[*language];
        if (strcmp(each, code) == 0)
            return ATTN_OK;
        used += (size_t)snprintf(known + used, sizeof known - used, " %s", each);
    }
    return speech_fail(ATTN_INVALID_ARGUMENT, "language: '%.40s' is not one of the model's:%s",
                       code, known);
}

attn_status speech_spell(const attn_transcriber *self, const int32_t *tokens, int32_t count,
                         attn_text_results **results, attn_text_result *result)
{
    *result = (attn_text_result){.size = sizeof *result};
    TRY(attn_text_detokenize(self->translator, ATTN_TEXT_TARGET, tokens, count, results));
    return attn_text_results_get(*results, 0, 0, result);
}
