/* small-call THREADS KEYS WIDTH: prints the median seconds of one query's attention, called from C.
 */
#include <attn/attn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

enum {
    SAMPLES = 501,
    CALLS = 20,
    MAX_KEYS = 256,
    MAX_WIDTH = 1024
};

static float query[MAX_WIDTH], keys[MAX_KEYS * MAX_WIDTH], values[MAX_KEYS * MAX_WIDTH];
static float output[MAX_WIDTH];

static double worst_error(long length, long width)
{
    double contexts[MAX_WIDTH] = {0};
    double total = 0;
    double worst = 0;
    for (long j = 0; j < length; j++) {
        double score = 0;
        for (long i = 0; i < width; i++)
            score += (double)query[i] * keys[j * width + i];
        double weight = exp(score / sqrt((double)width));
        total += weight;
        for (long i = 0; i < width; i++)
            contexts[i] += weight * values[j * width + i];
    }
    for (long i = 0; i < width; i++) {
        double error = fabs(contexts[i] / total - output[i]);
        worst = error <= worst ? worst : error;
    }
    return worst;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int fail(const char *message)
{
    (void)fprintf(stderr, "small-call: %s\n", message);
    return 1;
}

int main(int argc, char **argv)
{
    long length = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    long width = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
    if (length < 1 || length > MAX_KEYS || width < 1 || width > MAX_WIDTH)
        return fail("give the threads, up to 256 keys, and a width up to 1024");
    for (long i = 0; i < length * width; i++) {
        query[i % width] = sinf(0.7F * (float)i);
        keys[i] = sinf(1.3F * (float)i);
        values[i] = sinf(2.9F * (float)i);
    }

    attn_context_options options;
    attn_context *context = NULL;
    attn_attention *layer = NULL;
    attn_tensor views[4];
    attn_attention_args args = {
        .size = sizeof args,
        .queries = attn_tensor_2d(&views[0], ATTN_FLOAT32, query, 1, width),
        .keys = attn_tensor_2d(&views[1], ATTN_FLOAT32, keys, length, width),
        .values = attn_tensor_2d(&views[2], ATTN_FLOAT32, values, length, width),
        .output = attn_tensor_2d(&views[3], ATTN_FLOAT32, output, 1, width),
    };
    (void)attn_context_options_init(&options, sizeof options);
    options.threads = (int32_t)strtol(argv[1], NULL, 10);
    if (attn_context_create(&options, &context) || attn_attention_create(NULL, &layer) ||
        attn_attention_forward(context, layer, &args))
        return fail(attn_last_error());
    if (!(worst_error(length, width) < 1e-5))
        return fail("the result is wrong");

    double times[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        double start = seconds();
        for (int call = 0; call < CALLS; call++)
            (void)attn_attention_forward(context, layer, &args);
        times[sample] = (seconds() - start) / CALLS;
    }
    qsort(times, SAMPLES, sizeof *times, compare);
    attn_attention_free(layer);
    attn_context_free(context);
    return printf("%g\n", times[SAMPLES / 2]) < 0;
}
