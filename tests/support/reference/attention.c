#include <math.h>

#include "support/reference/reference.h"

static bool is_additive(const attn_attention_options *options)
{
    return options->score == ATTN_SCORE_ADDITIVE || options->score == ATTN_SCORE_LOCATION;
}

uint32_t projections_of(const attn_attention_options *options)
{
    return options->projections |
           (is_additive(options) ? ATTN_PROJECT_QUERY | ATTN_PROJECT_KEY : 0) |
           (options->score == ATTN_SCORE_GENERAL ? ATTN_PROJECT_KEY : 0);
}

/* The width of the heads' joined contexts. */
static int32_t context_width_of(const attn_attention_options *options)
{
    return options->projections & ATTN_PROJECT_VALUE
               ? options->hidden_dim
               : options->value_dim / options->key_heads * options->heads;
}

int32_t output_width_of(const attn_attention_options *options)
{
    return options->projections & ATTN_PROJECT_OUTPUT ? options->output_dim
                                                      : context_width_of(options);
}

static double *project(struct scope scope, const attn_attention_options *options, uint32_t which,
                       const double *x, int64_t rows, int32_t inputs, int32_t outputs)
{
    if (!(projections_of(options) & which))
        return copy_doubles(new_doubles(rows * inputs), x, rows * inputs);
    attn_linear_options linear = {
        .flags = options->biases & which ? 0 : ATTN_LINEAR_NO_BIAS,
        .input_dim = inputs,
        .output_dim = outputs,
    };
    return reference_linear(scope, linear, x, rows);
}

/* L f_j for each key: [length, hidden_dim]. */
static double *location_terms(struct scope scope, const attn_attention_options *options,
                              struct attention_item item)
{
    int64_t channels = options->flags & ATTN_LOCATION_NO_SUM ? 1 : 2;
    int64_t window = options->location_window, count = options->location_filters;
    const double *filters = parameter(scope, "location.filters", count * channels * window);
    const double *weight = parameter(scope, "location.weight", options->hidden_dim * count);
    double *windows = new_doubles(item.length * channels * window);
    for (int64_t j = 0; j < item.length; j++)
        for (int64_t channel = 0; channel < channels; channel++)
            for (int64_t w = 0; w < window; w++) {
                int64_t place = j + w - window / 2;
                if (place >= 0 && place < item.length)
                    windows[(j * channels + channel) * window + w] =
                        item.history[channel * item.key_count + place];
            }
    const double *f = affine(filters, NULL, windows, item.length, channels * window, count);
    return affine(weight, NULL, f, item.length, count, options->hidden_dim);
}

/* `v` is NULL for a dot product; `location` may be NULL. */
static double score_of(const double *q, const double *k, const double *v, const double *location,
                       int64_t width)
{
    double score = 0;
    for (int64_t i = 0; i < width; i++)
        score += v ? v[i] * tanh(q[i] + k[i] + (location ? location[i] : 0)) : q[i] * k[i];
    return score;
}

/* Turns scores into their softmax, and returns the first best key, or -1 if none may be seen. */
static int64_t softmax(double *scores, int64_t count)
{
    int64_t best = -1;
    double top = -INFINITY, sum = 0;
    for (int64_t j = 0; j < count; j++)
        if (scores[j] > top) {
            top = scores[j];
            best = j;
        }
    for (int64_t j = 0; j < count; j++) {
        scores[j] = best < 0 ? 0 : exp(scores[j] - top);
        sum += scores[j];
    }
    for (int64_t j = 0; j < count && best >= 0; j++)
        scores[j] /= sum;
    return best;
}

static int64_t accept_choice(int32_t mode, const double *chosen, const double *soft, int64_t count,
                             int64_t best)
{
    for (int64_t j = 0; j < count; j++)
        if (chosen[j] == 1 && soft[j] > (mode == ATTN_MODE_HARD ? soft[best] * (1 - 1e-5) : 0))
            return j;
    return best;
}

static void harden(struct table *table, double *weights, int64_t count, int64_t choice)
{
    for (int64_t j = 0; j < count; j++, table->cursor++) {
        if (table->cursor == table->stored)
            table->constants[table->stored++] = (j == choice) - weights[j];
        weights[j] += table->constants[table->cursor];
    }
}

double *reference_attention(struct scope scope, attn_attention_options options,
                            struct attention_item item)
{
    int32_t hidden = options.hidden_dim, context = context_width_of(&options);
    int64_t width = hidden / options.heads, value_width = context / options.heads;
    int32_t shared = hidden / options.heads * options.key_heads;
    const double *q = project(inside(scope, "query."), &options, ATTN_PROJECT_QUERY, item.queries,
                              item.query_count, options.query_dim, hidden);
    const double *k = project(inside(scope, "key."), &options, ATTN_PROJECT_KEY, item.keys,
                              item.length, options.key_dim, shared);
    const double *values = project(inside(scope, "value."), &options, ATTN_PROJECT_VALUE,
                                   item.values, item.length, options.value_dim, shared);
    const double *v = parameter(scope, "v", is_additive(&options) ? hidden : 0);
    const double *location =
        options.score == ATTN_SCORE_LOCATION ? location_terms(scope, &options, item) : NULL;
    double scale = !isnan(options.scale)                ? options.scale
                   : options.score == ATTN_SCORE_SCALED ? 1 / sqrt((double)width)
                                                        : 1;
    double *contexts = new_doubles(item.query_count * context);
    for (int64_t row = 0; row < options.heads * item.query_count; row++) {
        int64_t head = row / item.query_count, i = row % item.query_count;
        int64_t key_head = head / (options.heads / options.key_heads);
        double *a = item.weights + row * item.key_count;
        for (int64_t j = 0; j < item.length; j++) {
            a[j] = item.mask ? item.mask[row * item.key_count + j] : 0;
            if (a[j] > -INFINITY)
                a[j] +=
                    scale * score_of(q + i * hidden + head * width,
                                     k + j * shared + key_head * width, v ? v + head * width : NULL,
                                     location ? location + j * hidden + head * width : NULL, width);
        }
        int64_t choice = softmax(a, item.length);
        if (item.chosen && choice >= 0)
            choice = accept_choice(options.mode, item.chosen + row * item.key_count, a, item.length,
                                   choice);
        if (options.mode != ATTN_MODE_SOFT)
            harden(scope.table, a, item.length, choice);
        for (int64_t j = 0; j < item.length; j++)
            for (int64_t d = 0; d < value_width; d++)
                contexts[i * context + head * value_width + d] +=
                    a[j] * values[(j * options.key_heads + key_head) * value_width + d];
    }
    return project(inside(scope, "output."), &options, ATTN_PROJECT_OUTPUT, contexts,
                   item.query_count, context, options.output_dim);
}
