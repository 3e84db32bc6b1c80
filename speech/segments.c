#include "segments.h"

#include <stdlib.h>
#include <string.h>

#include "words.h"

enum {
    SHORT_PAUSE = SECOND / 5 /* No word has so long a silence inside it. */
};

/* A segment's arrays. */
struct room {
    struct word words[MAX_WRITTEN];
    int32_t spans[MAX_WRITTEN][2];
    double times[MAX_WRITTEN][2];
};

/* The alignment gives every frame to some token, those of pauses too. The word is the longest sound
 * among its frames. */
static struct span sound_of_word(const struct sound *sound, struct span frames)
{
    struct span longest = {frames.end, frames.end};
    for (struct span rest = speech_trim(sound, frames); length_of(rest) > 0;) {
        struct span pause = speech_find_pause(sound, rest, SHORT_PAUSE);
        if (pause.start - rest.start > length_of(longest))
            longest = (struct span){rest.start, pause.start};
        rest.start = pause.end;
    }
    return length_of(longest) > 0 ? longest : frames;
}

static void time_words(const struct recording *recording, const int32_t *starts, int32_t count,
                       struct room *room)
{
    for (int32_t i = 0; i < count; i++) {
        struct word word = room->words[i];
        struct span frames = {starts[word.tokens.start], starts[word.tokens.end]};
        frames = sound_of_word(&recording->sound, frames);
        room->spans[i][0] = word.bytes.start - room->words[0].bytes.start;
        room->spans[i][1] = word.bytes.end - room->words[0].bytes.start;
        room->times[i][0] = speech_seconds_at(recording, frames.start);
        room->times[i][1] = speech_seconds_at(recording, frames.end);
    }
}

static attn_status call_back(struct job *self, attn_segment segment, const char *text)
{
    char *terminated = calloc(segment.text_size + 1, 1);
    if (!terminated)
        return out_of_memory();
    segment.text = memcpy(terminated, text, segment.text_size);
    int32_t stops = self->request.segment(self->request.user, &segment);
    free(terminated);
    self->has_spoken = true;
    return stops ? speech_fail(ATTN_CANCELLED, "the request's `segment` ended it") : ATTN_OK;
}

static attn_status deliver_piece(struct job *self, struct piece piece, const attn_text_result *text,
                                 const int32_t *starts)
{
    struct room room;
    int32_t count = speech_split_words(text, room.words);
    if (count == 0)
        return ATTN_OK;
    const struct recording *recording = &self->recording;
    struct span bytes = {room.words[0].bytes.start, room.words[count - 1].bytes.end};
    struct span frames = speech_trim(&recording->sound, piece.frames);
    attn_segment segment = {
        .size = sizeof segment,
        .start = speech_seconds_at(recording, frames.start),
        .end = speech_seconds_at(recording, frames.end),
        .text_size = (size_t)length_of(bytes),
        .separator = self->has_spoken && !speech_is_unspaced(text, bytes.start) ? " " : "",
        .language = self->transcriber->languages[self->language],
    };
    if (starts) {
        time_words(recording, starts + piece.tokens.start, count, &room);
        segment.word_count = count;
        segment.words = room.spans[0];
        segment.word_times = room.times[0];
        segment.start = room.times[0][0];
        segment.end = room.times[count - 1][1];
    }
    return call_back(self, segment, text->text + bytes.start);
}

attn_status speech_deliver(struct job *self, const int32_t *starts)
{
    for (int32_t i = 0; i < self->best.piece_count; i++) {
        struct piece piece = self->best.pieces[i];
        attn_text_results *results = NULL;
        attn_text_result text;
        attn_status status = speech_spell(self->transcriber, self->best.text + piece.tokens.start,
                                          length_of(piece.tokens), &results, &text);
        status = status == ATTN_OK ? deliver_piece(self, piece, &text, starts) : status;
        attn_text_results_free(results);
        TRY(status);
    }
    return ATTN_OK;
}
