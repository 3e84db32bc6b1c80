/* Runs the samples of standard input as several requests on one engine, and prints how each ends.
 */
#include <attn/speech.h>
#include <stdio.h>
#include <string.h>

static float recording[10 * ATTN_SPEECH_RATE];
static size_t length;

struct listener {
    const char *name;
    size_t position, calls;
    char heard[256];
};

/* Small parts of many sizes, and often none. */
static int32_t read_parts(void *user, float *samples, int32_t room)
{
    struct listener *self = user;
    if (++self->calls % 5 == 0)
        return ATTN_SPEECH_LATER;
    int32_t count = 0;
    while (count < room && count <= (int32_t)(self->calls * 37 % 900) && self->position < length)
        samples[count++] = recording[self->position++];
    return count;
}

/* NOLINTBEGIN(readability-non-const-parameter) */
static int32_t read_never(void *user, float *samples, int32_t room)
{
    (void)user, (void)samples, (void)room;
    return ATTN_SPEECH_LATER;
}

static int32_t read_badly(void *user, float *samples, int32_t room)
{
    (void)user, (void)samples, (void)room;
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

static int32_t hear(void *user, const attn_segment *segment)
{
    struct listener *self = user;
    (void)snprintf(self->heard, sizeof self->heard, "%.2f %.2f %s", segment->start, segment->end,
                   segment->text);
    return strcmp(self->name, "refusing") == 0;
}

static void report(void *user, attn_status status)
{
    const struct listener *self = user;
    printf("%s: %s\n", self->name, status == ATTN_OK ? self->heard : attn_text_last_error());
}

int main(int argc, char **argv)
{
    attn_context *context;
    attn_model *model;
    attn_engine *engine;
    attn_transcriber *transcriber;
    const attn_context_options options = {sizeof options, 0, ATTN_GEMM_DETERMINISTIC};
    if (argc != 2 || attn_context_create(&options, &context) || attn_model_load(argv[1], &model) ||
        attn_engine_create(model, NULL, &engine) || attn_transcriber_create(model, &transcriber))
        return 1;
    length = fread(recording, sizeof *recording, sizeof recording / sizeof *recording, stdin);

    struct listener listeners[] = {{.name = "whole"},      {.name = "parts"},
                                   {.name = "refusing"},   {.name = "late"},
                                   {.name = "unreadable"}, {.name = "cancelled"}};
    attn_speech_request requests[] = {{.samples = recording, .count = length},
                                      {.read = read_parts},
                                      {.samples = recording, .count = length},
                                      {.read = read_never, .timeout = 0.05F},
                                      {.read = read_badly},
                                      {.read = read_never}};
    int64_t id = 0;
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        requests[i].size = sizeof *requests;
        requests[i].segment = hear;
        requests[i].done = report;
        requests[i].user = &listeners[i];
        if (attn_speech_submit(engine, transcriber, &requests[i], &id))
            return 1;
    }
    attn_transcriber_free(transcriber); /* Its requests go on. */
    attn_model_free(model);
    for (int32_t pending = 1; pending > 0;) {
        if (attn_engine_step(context, engine, 0, &pending))
            return 1;
        if (pending == 1)
            attn_engine_cancel(engine, id);
    }
    attn_engine_free(engine);
    attn_context_free(context);
    return 0;
}
