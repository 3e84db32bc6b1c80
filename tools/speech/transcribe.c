/* attn transcribe */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compute.h"
#include "base/precision.h"
#include "commands.h"
#include "speech/audio.h"
#include "speech/bar.h"
#include "speech/writer.h"
#include "text/translator.h"

enum {
    AT_ONCE = 4,    /* The recordings that share their steps. */
    READ_AHEAD = 32 /* The seconds by which the library reads beyond what it has done. */
};

struct recording {
    struct audio audio;
    struct writer writer;
    bool is_done;
    double heard; /* The end of its last segment. */
};

struct transcription {
    const char *model, *adapter;
    int32_t format, precision;
    bool translates, wants_words;
    attn_speech_request request;
    attn_context_options compute;
    struct buffer paths;

    attn_transcriber *transcriber;
    attn_engine *engine;
    /* Those from `finished` to `started` are in the ring. Only the first of them prints. */
    struct recording ring[AT_ONCE];
    size_t finished, started, count;
    const char *last_path;
    struct bar bar;
    bool has_failed;
};

#define T struct transcription

static const char introduction[] =
    "Usage: attn transcribe --model PATH FILE... [OPTION]...\n"
    "Write down the speech in recordings, with Whisper. A FILE is WAV, FLAC, Ogg, MP3\n"
    "or another format that libsndfile reads. With none, or -, read standard input.\n";

static const char *const formats[] = {"text", "jsonl", "srt", "vtt", NULL};

static const struct flag transcribe_flags[] = {
    STRING(T, model, "model", "PATH", "the model: a Whisper folder, or a file converted from one"),
    ADAPTER_FLAG(T, adapter),
    PRECISION_FLAG(T, precision),
    STRING(T, request.language, "language", "CODE",
           "the language that is spoken, such as en; else it is found"),
    SWITCH(T, translates, "translate", "write English, whatever is spoken"),
    TEXT(T, request.prompt, "prompt", "text that shows how to spell names and terms"),
    NUMBER(T, request.beam, "beam", 1, ATTN_MAX_BEAM, "hypotheses to keep; 1 is greedy search"),
    CHOICE(T, format, "format", formats, "what to write"),
    SWITCH(T, wants_words, "words", "give each word's times"),
    {0},
};

static void parse(struct command_line *line, struct transcription *self)
{
    const struct flag_group groups[] = {
        {"Model and output", transcribe_flags, self},
        {"Computing", compute_flags, &self->compute},
        {0},
    };
    check(attn_context_options_init(&self->compute, sizeof self->compute));
    self->compute.gemm_mode = ATTN_GEMM_DETERMINISTIC; /* Else a file's text hangs on the others. */
    line->operands = &self->paths;
    flags_parse(line, groups);
    if (line->wants_help)
        flags_help(introduction, groups);
    if (!self->model)
        die_of_usage("--model is needed: a Whisper folder, such as that of openai/whisper-base");
    if (!self->paths.size && isatty(STDIN_FILENO))
        die_of_usage("name a recording, or pipe one in");
    if (!self->paths.size)
        buffer_append(&self->paths, (struct text){"-", sizeof "-"});
    for (const char *path = NULL; (path = list_next(&self->paths, path));)
        self->count++;
    self->request.flags = (self->translates ? ATTN_SPEECH_TRANSLATE : 0) |
                          (self->wants_words ? ATTN_SPEECH_WORDS : 0);
}

static int32_t read_samples(void *user, float *samples, int32_t room)
{
    return audio_read(&((struct recording *)user)->audio, samples, room);
}

static int32_t take_segment(void *user, const attn_segment *segment)
{
    struct recording *recording = user;
    write_segment(&recording->writer, segment);
    recording->heard = segment->end;
    return 0;
}

static void take_outcome(void *user, attn_status status)
{
    struct recording *recording = user;
    if (status != ATTN_OK && !recording->audio.problem.size)
        buffer_printf(&recording->audio.problem, "%s", attn_text_last_error());
    recording->is_done = true;
}

static void start_next(struct transcription *self)
{
    const char *path = self->last_path = list_next(&self->paths, self->last_path);
    struct recording *recording = &self->ring[self->started++ % AT_ONCE];
    *recording = (struct recording){.writer = {.format = self->format, .path = path}};
    attn_speech_request request = self->request;
    request.read = read_samples;
    request.segment = take_segment;
    request.done = take_outcome;
    request.user = recording;
    check_text(attn_speech_submit(self->engine, self->transcriber, &request, NULL));
    audio_open(&recording->audio, path);
    if (!recording->audio.problem.size)
        write_heading(&recording->writer, self->count > 1);
}

static void finish(struct transcription *self, struct recording *recording)
{
    const char *path = recording->writer.path;
    bar_clear(&self->bar);
    if (recording->audio.problem.size) {
        complain("%s: %s", strcmp(path, "-") == 0 ? "standard input" : path,
                 recording->audio.problem.bytes);
        self->has_failed = true;
    }
    audio_close(&recording->audio);
    buffer_free(&recording->writer.out);
    self->finished++;
}

/* Prints what the first recording has to show. */
static void report(struct transcription *self)
{
    struct recording *first = &self->ring[self->finished % AT_ONCE];
    struct buffer *out = &first->writer.out;
    if (out->size) {
        bar_clear(&self->bar);
        (void)fwrite(out->bytes, 1, out->size, stdout);
        flush_output();
        out->size = 0;
    }
    if (first->is_done)
        finish(self, first);
    else
        bar_show(&self->bar, fmax(first->heard, audio_position(&first->audio) - READ_AHEAD),
                 audio_length(&first->audio), self->finished, self->count);
}

static void load(struct transcription *self)
{
    attn_model *model = load_adapted(self->model, self->adapter, self->precision);
    if (attn_transcriber_create(model, &self->transcriber) != ATTN_OK)
        die("%s: %s", self->model, attn_text_last_error());
    check(attn_engine_create(model, NULL, &self->engine));
    attn_model_free(model);
}

int command_transcribe(struct command_line *line)
{
    struct transcription self = {.precision = OWN_PRECISION,
                                 .request = {.size = sizeof self.request, .beam = 5},
                                 .bar = bar_start()};
    parse(line, &self);
    load(&self);
    attn_context *context = compute_start(&self.compute);
    while (self.finished < self.count) {
        while (self.started < self.count && self.started - self.finished < AT_ONCE)
            start_next(&self);
        check(attn_engine_step(context, self.engine, 0, NULL));
        report(&self);
    }
    attn_engine_free(self.engine);
    attn_transcriber_free(self.transcriber);
    attn_context_free(context);
    buffer_free(&self.paths);
    return self.has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
