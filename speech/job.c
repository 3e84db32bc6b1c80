#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alignment.h"
#include "searches.h"
#include "segments.h"

/* Whisper's own limits. */
#define LEAST_SCORE (-1.0F)
#define MOST_NO_SPEECH 0.6F
#define TEMPERATURE_STEP 0.2F

#define SURE_VOICE 0.05F /* The most probability of "no speech". */
#define LIKELY_LANGUAGE 0.5F
#define CLEAR_LANGUAGE 0.7F
#define SURE_LANGUAGE 0.9F /* An accent or a noise seldom makes a wrong one so probable. */

/* Limits of opening_score(). */
#define WEAK_OPENING (-3.0F)
#define FORCED_OPENING (-4.2F)

enum {
    TEMPERATURES = 6,
    MILD_ATTEMPTS = 2, /* Against a loop, a shorter window does less harm than hotter samples. */
    CLEAR_SPEECH = 3 * SECOND, /* Less does not settle the language. */
    SHORTEST_SPLIT = 6 * SECOND,
    STOCK_PHRASE = 8 /* In tokens. */
};

static attn_status find_window(struct job *self, const attn_hypothesis *unused);

/* Moves to a place, and lets the engine take a step before more is read. */
static attn_status move_to(struct job *self, int32_t frame)
{
    self->recording.position = frame;
    self->then = find_window;
    return speech_ask_nothing(self);
}

static void remember(struct job *self)
{
    const struct draft *best = &self->best;
    bool goes_on = self->window.is_cut || best->end < self->window.span.end;
    bool is_sound = best->score >= LEAST_SCORE && !best->is_thin;
    self->history_count = goes_on && is_sound ? lesser(best->text_count, MAX_HISTORY) : 0;
    memcpy(self->history, best->text + best->text_count - self->history_count,
           (size_t)self->history_count * sizeof *self->history);
}

/* `starts` is NULL, or the frame at which each token starts, and the last one ends. */
static attn_status deliver(struct job *self, const int32_t *starts)
{
    const struct draft *best = &self->best;
    struct span window = self->window.span, heard = {window.start, best->end};
    TRY(speech_deliver(self, starts));
    self->knows_language |= self->language_probability > LIKELY_LANGUAGE &&
                            speech_count_audible(&self->recording.sound, heard) >= CLEAR_SPEECH;
    remember(self);
    return move_to(self, best->end);
}

static attn_status take_weights(struct job *self, const attn_hypothesis *result)
{
    int32_t starts[MAX_WRITTEN + 1];
    struct span heard = {self->window.span.start, self->best.end};
    TRY(speech_align(result, self->best.text_count + 1, &self->recording.sound, heard, starts));
    return deliver(self, starts);
}

/* Speech that starts late in a window of other sounds is near the start of the next. */
static attn_status pass_over(struct job *self)
{
    struct span window = self->window.span;
    self->history_count = 0;
    if (!self->window.is_cut)
        return move_to(self, window.end);
    struct span middle = {window.start + length_of(window) / 2, window.end - length_of(window) / 3};
    return move_to(self, speech_quietest(&self->recording.sound, middle, SECOND / 10));
}

/* For other sounds, the model is apt to write a stock phrase, and to be fairly sure of it. */
static bool is_not_speech(const struct job *self)
{
    const struct draft *best = &self->best;
    return self->no_speech > MOST_NO_SPEECH && (best->score < LEAST_SCORE || best->is_thin ||
                                                best->is_stuck || best->text_count <= STOCK_PHRASE);
}

/* The log-probability that the model would start so: with a language, and then with this token. */
static float opening_score(const struct job *self, const struct draft *draft)
{
    return logf(self->clarity) + draft->opening;
}

/*
 * "No speech" stays improbable in music. But the model finds no language in it, and would write a
 * mark such as "[Music]". Marks are banned, so it starts with a token that it thinks improbable.
 */
static bool is_music(const struct job *self, const struct draft *draft)
{
    int32_t audible = speech_count_audible(&self->recording.sound, self->window.span);
    if (self->attempt > 0 || self->history_count > 0 ||
        audible < greater(CLEAR_SPEECH, draft->text_count * SECOND / 2))
        return false;
    if (draft->text_count == 0)
        return self->clarity < SURE_LANGUAGE;
    /* Song, and speech over music, may start so too. But the model is sure of their voice. */
    bool has_voice = draft->text_count > STOCK_PHRASE && self->no_speech < SURE_VOICE;
    return !has_voice && self->clarity < CLEAR_LANGUAGE &&
           opening_score(self, draft) < FORCED_OPENING;
}

/* In music after speech the model is apt to copy its context, with a good score once it starts. */
static bool may_be_echo(const struct job *self, const struct draft *draft)
{
    return self->history_count > 0 && self->clarity < SURE_LANGUAGE &&
           opening_score(self, draft) < WEAK_OPENING;
}

static bool should_halve(const struct job *self)
{
    bool has_failed = self->best.piece_count == 0 || self->best.is_stuck;
    return has_failed && length_of(self->window.span) >= SHORTEST_SPLIT;
}

static attn_status conclude(struct job *self)
{
    struct span window = self->window.span;
    if (should_halve(self)) {
        self->longest = length_of(window) / 2;
        return move_to(self, window.start);
    }
    if (self->best.piece_count == 0)
        return pass_over(self);
    if (!(self->request.flags & ATTN_SPEECH_WORDS))
        return deliver(self, NULL);
    self->then = take_weights;
    return speech_ask_weights(self);
}

static float merit(const struct draft *draft)
{
    return draft->score - (draft->is_stuck || draft->piece_count == 0 ? 100.0F : 0) -
           (draft->is_thin ? 0.5F : 0);
}

/* The text before is what most often misleads the model, so the first remedy is to do without. */
static attn_status fall_back(struct job *self)
{
    if (self->history_count > 0)
        self->history_count = 0;
    else if (++self->attempt == TEMPERATURES ||
             (self->attempt > MILD_ATTEMPTS && should_halve(self)))
        return conclude(self);
    return speech_ask_text(self, TEMPERATURE_STEP * (float)self->attempt);
}

static attn_status take_text(struct job *self, const attn_hypothesis *result)
{
    struct draft draft;
    TRY(speech_read_draft(&draft, self->transcriber, &self->recording.sound, self->window.span,
                          result, self->skipped));
    if (may_be_echo(self, &draft))
        return fall_back(self);
    if (merit(&draft) > merit(&self->best))
        self->best = draft;
    const struct draft *best = &self->best;
    if (is_not_speech(self) || is_music(self, &draft))
        return pass_over(self);
    /* Slow speech and song are thin too, and sampling would not help them. */
    bool may_have_skipped = best->is_thin && (self->history_count > 0 || best->piece_count == 0);
    bool is_poor = best->score < LEAST_SCORE || best->is_stuck || may_have_skipped;
    return is_poor ? fall_back(self) : conclude(self);
}

static attn_status write_down(struct job *self)
{
    self->attempt = 0;
    self->best = (struct draft){.score = -INFINITY};
    self->then = take_text;
    return speech_ask_text(self, 0);
}

static bool overrules_language(const struct job *self)
{
    if (self->is_language_fixed)
        return false;
    if (!self->knows_language)
        return !self->has_spoken || self->clarity > self->language_probability;
    return self->clarity > SURE_LANGUAGE &&
           speech_count_audible(&self->recording.sound, self->window.span) >= CLEAR_SPEECH;
}

static attn_status take_language(struct job *self, const attn_hypothesis *result)
{
    int32_t language =
        result->length ? result->tokens[0] - self->transcriber->tokens.start - 1 : -1;
    if (language < 0 || language >= self->transcriber->language_count)
        return speech_fail(ATTN_UNSUPPORTED, "the model's settings let it name no language");
    self->clarity = expf(result->token_scores[0]);
    if (overrules_language(self)) {
        if (language != self->language)
            self->history_count = 0;
        self->language = language;
        self->language_probability = self->clarity;
    }
    return write_down(self);
}

static attn_status take_no_speech(struct job *self, const attn_hypothesis *result)
{
    self->no_speech = result->length ? expf(result->token_scores[0]) : 0;
    self->clarity = 1;
    if (!self->transcriber->is_multilingual)
        return write_down(self);
    self->then = take_language;
    return speech_ask_language(self);
}

static attn_status find_window(struct job *self, const attn_hypothesis *unused)
{
    (void)unused;
    TRY(speech_read_on(&self->recording, &self->request, self->engine));
    enum finding finding = speech_next_window(&self->recording, self->longest, &self->window);
    self->is_done = finding == FOUND_END;
    if (finding != FOUND_WINDOW)
        return self->is_done ? ATTN_OK : speech_ask_nothing(self);
    self->longest = WINDOW_FRAMES;
    self->then = take_no_speech;
    return speech_ask_no_speech(self);
}

static attn_status go_on(struct job *self, const attn_hypotheses *hypotheses)
{
    attn_hypothesis result = {.size = sizeof result};
    TRY(from_core(attn_hypotheses_get(hypotheses, 0, 0, &result)));
    return self->then(self, &result);
}

void speech_resume(void *user, attn_status status, attn_hypotheses *hypotheses)
{
    struct job *self = user;
    status = status == ATTN_OK ? go_on(self, hypotheses) : from_core(status);
    attn_hypotheses_free(hypotheses);
    if (status == ATTN_OK && !self->is_done)
        return;
    if (self->outcome)
        *self->outcome = status;
    else
        self->request.done(self->request.user, status);
    speech_free_job(self);
}

attn_status speech_start(struct job *self, int64_t *id)
{
    self->longest = WINDOW_FRAMES;
    self->then = find_window;
    const attn_request first = {.size = sizeof first,
                                .timeout = self->request.timeout,
                                .done = speech_resume,
                                .user = self};
    return from_core(attn_engine_submit(self->engine, &first, id));
}

void speech_free_job(struct job *self)
{
    attn_transcriber_free(self->transcriber);
    free(self);
}
