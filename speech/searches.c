#include "searches.h"

#include <string.h>

enum {
    CONTROLS = 4,
    SAMPLES = 5,
    /* No language needs more tokens than this, so a short window's loop ends early. */
    SPARE_TOKENS = 24,
    FRAMES_TO_A_TOKEN = 2
};

/* What the decoder is given: its start token, then a prompt. */
struct opening {
    int32_t tokens[1 + MAX_PROMPT + MAX_WRITTEN + CONTROLS];
    int32_t count;
};

static void append(struct opening *opening, const int32_t *tokens, int32_t count)
{
    memcpy(opening->tokens + opening->count, tokens, (size_t)count * sizeof *tokens);
    opening->count += count;
}

static void append_task(struct opening *opening, const struct job *self)
{
    const struct controls *tokens = &self->transcriber->tokens;
    bool translates = self->request.flags & ATTN_SPEECH_TRANSLATE;
    const int32_t task[] = {tokens->start, tokens->start + 1 + self->language,
                            translates ? tokens->translate : tokens->transcribe};
    append(opening, task, self->transcriber->is_multilingual ? 3 : 1);
}

static attn_status submit(struct job *self, uint32_t flags, const attn_tensor *source,
                          const attn_search_options *search)
{
    const attn_request request = {.size = sizeof request,
                                  .flags = ATTN_REQUEST_FOLLOW_UP | flags,
                                  .source = source,
                                  .search = search,
                                  .done = speech_resume,
                                  .user = self};
    return from_core(attn_engine_submit(self->engine, &request, NULL));
}

/* A greedy search that takes nothing from the model's settings but their bans. */
static attn_search_options plain_search(void)
{
    attn_search_options search;
    (void)attn_search_options_init(&search, sizeof search);
    search.flags = ATTN_SEARCH_SKIP_UNSUPPORTED;
    search.beam = 1;
    search.max_length_ratio = 0;
    return search;
}

/* Searches for up to `most` tokens after an opening. Without `source`, it is the last search's. */
static attn_status ask(struct job *self, attn_search_options search, const struct opening *opening,
                       int32_t most, const attn_tensor *source)
{
    attn_tensor prompt;
    self->skipped = opening->count - 1;
    search.start_id = opening->tokens[0];
    search.end_id = self->transcriber->tokens.end;
    search.prompts = attn_tensor_2d(&prompt, ATTN_INT32, opening->tokens + 1, 1, self->skipped);
    search.max_length = self->skipped + most;
    return submit(self, source ? 0 : ATTN_REQUEST_SAME_SOURCE, source, &search);
}

attn_status speech_ask_nothing(struct job *self)
{
    return submit(self, 0, NULL, NULL);
}

attn_status speech_ask_no_speech(struct job *self)
{
    const struct controls *tokens = &self->transcriber->tokens;
    attn_tensor prefix, samples = speech_samples_of(&self->recording, self->window.span);
    attn_search_options search = plain_search();
    search.prefixes = attn_tensor_2d(&prefix, ATTN_INT32, &tokens->no_speech, 1, 1);
    return ask(self, search, &(struct opening){{tokens->start}, 1}, 1, &samples);
}

attn_status speech_ask_language(struct job *self)
{
    const attn_transcriber *transcriber = self->transcriber;
    attn_tensor banned;
    attn_search_options search = plain_search();
    search.banned =
        attn_tensor_1d(&banned, ATTN_INT32, transcriber->not_languages,
                       transcriber->options.target_vocabulary - transcriber->language_count);
    return ask(self, search, &(struct opening){{transcriber->tokens.start}, 1}, 1, NULL);
}

attn_status speech_ask_text(struct job *self, float temperature)
{
    struct opening opening = {0};
    if (self->prompt_count + self->history_count > 0)
        append(&opening, &self->transcriber->tokens.previous, 1);
    append(&opening, self->prompt, self->prompt_count);
    append(&opening, self->history, self->history_count);
    append_task(&opening, self);

    attn_search_options search = plain_search();
    search.flags |= ATTN_SEARCH_TIMES;
    search.beam = self->request.beam;
    if (temperature > 0) {
        /* People do repeat themselves, so only a search that follows a poor one breaks loops. */
        search.flags |= ATTN_SEARCH_SAMPLE | ATTN_SEARCH_BREAK_LOOPS;
        search.beam = lesser(search.beam, SAMPLES);
        search.temperature = temperature;
        search.seed = (uint64_t)self->attempt;
    }
    int32_t most = SPARE_TOKENS + length_of(self->window.span) / FRAMES_TO_A_TOKEN;
    return ask(self, search, &opening, lesser(most, MAX_WRITTEN), NULL);
}

attn_status speech_ask_weights(struct job *self)
{
    struct opening opening = {0};
    append_task(&opening, self);
    append(&opening, &self->transcriber->tokens.no_times, 1);
    append(&opening, self->best.text, self->best.text_count);
    attn_search_options search = plain_search();
    search.flags |= ATTN_SEARCH_KEEP_WEIGHTS;
    return ask(self, search, &opening, 1, NULL);
}
