#include "draft.h"

#include <string.h>
#include <zlib.h>

#define MOST_COMPRESSION 2.4 /* Whisper's own limit. */

enum {
    UNHEARD = 3 * SECOND / 2, /* So much sound outside any segment may be speech that was missed. */
    SLIP = 2 * SECOND / 5,    /* By how much a time is often off. */
    LOOP_TURNS = 4,
    LOOP_TOKENS = 16,
    SLOWEST = SECOND /* The most audible frames that speech has to a token. */
};

/* The tokens that are left to read: a time, text and a time, again and again, then the end. */
struct reader {
    const int32_t *at, *end;
    const struct controls *tokens;
    struct span window;
};

static bool take_time(struct reader *self, int32_t *frame)
{
    if (self->at == self->end || *self->at <= self->tokens->no_times)
        return false;
    *frame =
        lesser(self->window.start + *self->at++ - self->tokens->no_times - 1, self->window.end);
    return true;
}

/* Puts the next segment's text after the draft's. False if no time closes it. */
static bool take_piece(struct reader *self, struct draft *draft, struct piece *piece)
{
    *piece = (struct piece){{draft->end, self->window.end}, {draft->text_count, draft->text_count}};
    (void)take_time(self, &piece->frames.start);
    for (; self->at < self->end && *self->at <= self->tokens->no_times; self->at++)
        if (*self->at < self->tokens->end)
            draft->text[piece->tokens.end++] = *self->at;
    return take_time(self, &piece->frames.end);
}

static bool is_repeat(const struct draft *self, struct span tokens)
{
    size_t size = (size_t)length_of(tokens) * sizeof *self->text;
    for (int32_t i = 0; i < self->piece_count; i++) {
        struct span earlier = self->pieces[i].tokens;
        if (length_of(earlier) == length_of(tokens) &&
            memcmp(self->text + earlier.start, self->text + tokens.start, size) == 0)
            return true;
    }
    return false;
}

/* Whether to keep nothing from this piece on. The next window then starts where it would, so what
 * was really said twice is heard twice, and what the model passed over gets another hearing. */
static bool is_doubtful(const struct draft *self, const struct sound *sound, struct piece piece)
{
    struct span gap = {self->end, piece.frames.start};
    return is_repeat(self, piece.tokens) || speech_count_audible(sound, gap) >= UNHEARD;
}

/* Returns whether it kept all that was written. */
static bool keep_pieces(struct draft *self, struct reader reader, const struct sound *sound,
                        bool is_cut_off)
{
    while (reader.at < reader.end && *reader.at != reader.tokens->end) {
        struct piece piece;
        bool is_closed = take_piece(&reader, self, &piece), is_first = self->piece_count == 0;
        if (!is_closed && (is_cut_off || !is_first))
            return false;
        if (!is_first && is_doubtful(self, sound, piece))
            return false;
        if (length_of(piece.tokens) == 0 || speech_count_audible(sound, piece.frames) == 0)
            continue;
        self->pieces[self->piece_count++] = piece;
        self->text_count = piece.tokens.end;
        self->end = piece.frames.end;
    }
    return !is_cut_off;
}

static bool has_loop(const int32_t *tokens, int32_t count)
{
    for (int32_t period = 1; period * LOOP_TURNS <= count; period++)
        for (int32_t i = period, run = period; i < count; i++) {
            run = tokens[i] == tokens[i - period] ? run + 1 : period;
            if (run >= greater(LOOP_TOKENS, period * LOOP_TURNS))
                return true;
        }
    return false;
}

/* This finds the loops whose turns differ a little. */
static attn_status check_compression(struct draft *self, const attn_transcriber *transcriber)
{
    attn_text_results *results = NULL;
    attn_text_result text;
    attn_status status = speech_spell(transcriber, self->text, self->text_count, &results, &text);
    if (status == ATTN_OK) {
        Bytef packed[2048];
        uLongf size = sizeof packed;
        int outcome = compress(packed, &size, (const Bytef *)text.text, (uLong)text.text_size);
        self->is_stuck |=
            outcome == Z_OK && (double)text.text_size > MOST_COMPRESSION * (double)size;
        status = outcome == Z_MEM_ERROR ? out_of_memory() : ATTN_OK;
    }
    attn_text_results_free(results);
    return status;
}

static float opening_of(const attn_hypothesis *hypothesis, int32_t skipped,
                        const struct controls *tokens)
{
    for (int32_t i = skipped; i < hypothesis->length; i++)
        if (hypothesis->tokens[i] <= tokens->no_times)
            return hypothesis->token_scores[i];
    return 0;
}

attn_status speech_read_draft(struct draft *self, const attn_transcriber *transcriber,
                              const struct sound *sound, struct span window,
                              const attn_hypothesis *hypothesis, int32_t skipped)
{
    *self = (struct draft){.end = window.start,
                           .score = hypothesis->score,
                           .opening = opening_of(hypothesis, skipped, &transcriber->tokens)};
    struct reader reader = {hypothesis->tokens + skipped, hypothesis->tokens + hypothesis->length,
                            &transcriber->tokens, window};
    bool is_cut_off = hypothesis->flags & ATTN_HYPOTHESIS_CUT_OFF;
    int32_t spare = keep_pieces(self, reader, sound, is_cut_off) ? UNHEARD : SLIP;
    if (speech_count_audible(sound, (struct span){self->end, window.end}) < spare)
        self->end = window.end;
    int32_t audible = speech_count_audible(sound, (struct span){window.start, self->end});
    self->is_thin = self->text_count == 0 || audible > SLOWEST * (self->text_count + 1);
    self->is_stuck = has_loop(self->text, self->text_count);
    return check_compression(self, transcriber);
}
