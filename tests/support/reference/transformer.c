#include <math.h>
#include <stdio.h>

#include "support/reference/reference.h"

double *reference_norm(struct scope scope, attn_norm_options options, const double *x, int64_t rows)
{
    int64_t n = options.dim;
    const double *gain = parameter(scope, "weight", n);
    const double *bias = parameter(scope, "bias", options.flags & ATTN_NORM_NO_BIAS ? 0 : n);
    double *y = new_doubles(rows * n);
    for (int64_t row = 0; row < rows; row++, x += n) {
        double mean = 0, variance = 0;
        for (int64_t i = 0; !(options.flags & ATTN_NORM_RMS) && i < n; i++)
            mean += x[i] / (double)n;
        for (int64_t i = 0; i < n; i++)
            variance += (x[i] - mean) * (x[i] - mean) / (double)n;
        for (int64_t i = 0; i < n; i++)
            y[row * n + i] =
                gain[i] * (x[i] - mean) / sqrt(variance + options.epsilon) + (bias ? bias[i] : 0);
    }
    return y;
}

/* One sentence on its way through a stack. */
struct stream {
    struct scope scope;
    attn_model_options o;
    bool is_decoder;
    int64_t length, heads;
    double *x;
};

static double *norm(const struct stream *s, struct scope scope, const double *x)
{
    uint32_t flags = (s->o.flags & ATTN_MODEL_NO_BIAS ? ATTN_NORM_NO_BIAS : 0) |
                     (s->o.flags & ATTN_MODEL_RMS_NORM ? ATTN_NORM_RMS : 0);
    return reference_norm(
        scope, (attn_norm_options){0, flags, s->o.embedding_dim, s->o.norm_epsilon}, x, s->length);
}

static double *project(const struct stream *s, struct scope scope, int32_t from, int32_t to,
                       int32_t activation, const double *x)
{
    uint32_t flags = (s->o.flags & ATTN_MODEL_NO_BIAS ? ATTN_LINEAR_NO_BIAS : 0) |
                     (activation && s->o.flags & ATTN_MODEL_GATED ? ATTN_LINEAR_GATED : 0);
    return reference_linear(scope, (attn_linear_options){0, flags, from, to, activation}, x,
                            s->length);
}

static double distance_term(const struct stream *s, struct scope layer, int64_t head,
                            int64_t offset)
{
    if (!s->o.position_buckets)
        return 0;
    int buckets = s->o.position_buckets / (s->is_decoder ? 1 : 2), exact = buckets / 2;
    double r = fabs((double)offset), bucket = r;
    if (r >= exact)
        bucket = fmin(buckets - 1, exact + floor((buckets - exact) * log(r / exact) /
                                                 log((double)s->o.position_distance / exact)));
    const double *table = parameter(s->o.positions == ATTN_POSITIONS_RELATIVE ? s->scope : layer,
                                    "positions.weight", s->o.position_buckets * s->heads);
    return table[((int64_t)bucket + (offset > 0 ? buckets : 0)) * s->heads + head];
}

/* `source` is NULL for self-attention. The heads' mean is added to `pair`'s weights, if it is
 * given. */
static double *attend(const struct stream *s, struct scope scope, const double *x,
                      const struct stream *source, const struct reference_pair *pair)
{
    int32_t d = s->o.embedding_dim, all = s->o.attention_dim;
    int64_t width = all / s->heads, count = source ? source->length : s->length;
    int64_t q_stride = source ? all : 3 * all, k_stride = source ? 2 * all : 3 * all;
    const double *q = project(s, inside(scope, "input."), d, (int32_t)q_stride, 0, x);
    const double *k =
        source ? project(source, inside(scope, "source."), d, 2 * all, 0, source->x) : q + all;
    double *contexts = new_doubles(s->length * all), *e = new_doubles(count);
    for (int64_t i = 0; i < s->length; i++)
        for (int64_t head = 0; head < s->heads; head++) {
            int64_t seen = !source && s->is_decoder ? i + 1 : count, at = head * width;
            double total = 0;
            for (int64_t j = 0; j < seen; j++) {
                double score =
                    *affine(q + i * q_stride + at, NULL, k + j * k_stride + at, 1, width, 1);
                score /= s->o.score == ATTN_SCORE_SCALED ? sqrt((double)width) : 1;
                total += e[j] = exp(score + (source ? 0 : distance_term(s, scope, head, j - i)));
            }
            for (int64_t j = 0; j < seen; j++) {
                for (int64_t c = at; c < at + width; c++)
                    contexts[i * all + c] += e[j] / total * k[j * k_stride + all + c];
                if (pair)
                    pair->weights[i * pair->stride + j] += e[j] / total / (double)s->heads;
            }
        }
    return project(s, inside(scope, "output."), all, d, 0, contexts);
}

static double *feed_forward(const struct stream *s, struct scope scope, const double *x)
{
    int32_t d = s->o.embedding_dim;
    int32_t inner = s->is_decoder ? s->o.decoder_feed_forward_dim : s->o.feed_forward_dim;
    return project(s, inside(scope, "output."), inner, d, 0,
                   project(s, inside(scope, "input."), d, inner, s->o.activation, x));
}

static double position_term(const struct stream *s, int64_t position, int64_t i)
{
    int64_t d = s->o.embedding_dim, sines = (d + 1) / 2;
    if (s->o.positions == ATTN_POSITIONS_LEARNED)
        return parameter(s->scope, "positions.weight", s->o.max_positions * d)[position * d + i];
    if (s->o.positions == ATTN_POSITIONS_FAIRSEQ) {
        int64_t half = d / 2;
        double turn =
            (double)(position + 2) * exp(-log(10000) * (double)(i % half) / (double)(half - 1));
        return i < half ? sin(turn) : i < 2 * half ? cos(turn) : 0;
    }
    double angle =
        (double)position / pow(10000, 2.0 * (double)(i < sines ? i : i - sines) / (double)d);
    return s->o.position_buckets ? 0 : i < sines ? sin(angle) : cos(angle);
}

static void run_stack(struct stream *s, const double *embedding, const double *tokens,
                      const struct stream *source, const struct reference_pair *pair)
{
    static const char *const sublayers[] = {"self_attention", "cross_attention", "feed_forward"};
    int64_t d = s->o.embedding_dim;
    bool post = s->o.flags & ATTN_MODEL_POST_NORM;
    s->x = new_doubles(s->length * d);
    for (int64_t i = 0; i < s->length * d; i++)
        s->x[i] = embedding[(int64_t)tokens[i / d] * d + i % d] *
                      (s->o.flags & ATTN_MODEL_SCALE_EMBEDDING ? sqrt((double)d) : 1) +
                  position_term(s, i / d, i % d);
    if (s->o.flags & ATTN_MODEL_EMBEDDING_NORM)
        s->x = norm(s, inside(s->scope, "embedding_norm."), s->x);
    int layers = source ? s->o.decoder_layers : s->o.encoder_layers;
    for (int n = 0; n < 3 * layers; n++) {
        if (n % 3 == 1 && !source)
            continue;
        char name[40];
        snprintf(name, sizeof name, "layers.%d.%s.", n / 3, sublayers[n % 3]);
        struct scope scope = inside(s->scope, name);
        const double *h = post ? s->x : norm(s, inside(scope, "norm."), s->x);
        bool aligns = n % 3 == 1 && n / 3 == (layers == 1 ? 0 : layers - 2);
        h = n % 3 == 2 ? feed_forward(s, scope, h)
                       : attend(s, scope, h, n % 3 ? source : NULL, aligns ? pair : NULL);
        for (int64_t i = 0; i < s->length * d; i++)
            s->x[i] += h[i];
        s->x = post ? norm(s, inside(scope, "norm."), s->x) : s->x;
    }
    s->x = post ? s->x : norm(s, inside(s->scope, "norm."), s->x);
}

const double *reference_transformer(struct scope scope, attn_model_options o,
                                    struct reference_pair pair)
{
    int64_t d = o.embedding_dim, size = o.target_vocabulary * d;
    struct stream encoder = {inside(scope, "encoder."), o,       false,
                             pair.source_length,        o.heads, NULL};
    struct stream decoder = {inside(scope, "decoder."), o,   true, pair.target_length,
                             o.decoder_heads,           NULL};
    const double *target = parameter(decoder.scope, "embedding.weight", size);
    run_stack(&encoder,
              o.flags & ATTN_MODEL_TIE_SOURCE
                  ? target
                  : parameter(encoder.scope, "embedding.weight", o.source_vocabulary * d),
              pair.source, NULL, NULL);
    run_stack(&decoder, target, joined(&(double){o.start_id}, 1, pair.target, pair.target_length),
              &encoder, &pair);
    for (int64_t i = 0; o.flags & ATTN_MODEL_SCALE_OUTPUT && i < pair.target_length * d; i++)
        decoder.x[i] /= sqrt((double)d);
    return affine(
        o.flags & ATTN_MODEL_TIE_OUTPUT ? target : parameter(decoder.scope, "output.weight", size),
        parameter(decoder.scope, "output.bias",
                  o.flags & (ATTN_MODEL_NO_BIAS | ATTN_MODEL_NO_OUTPUT_BIAS) ? 0
                                                                             : o.target_vocabulary),
        decoder.x, pair.target_length, d, o.target_vocabulary);
}
