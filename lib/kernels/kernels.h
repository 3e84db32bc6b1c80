/* The vector kernels. Each is written once in vector/, and compiled for every instruction set.
 * A kernel runs on one thread, takes any length, and touches nothing past its arrays' ends. */
#ifndef ATTN_KERNELS_KERNELS_H
#define ATTN_KERNELS_KERNELS_H

#include <attn/linear.h>
#include <attn/parameters.h>
#include <stdbool.h>

#include "core/call.h"

/* c = start + a b, each element summed in order of depth, so its bits do not depend on how a larger
 * product was cut into these. With `panel` the kernels' panel width:
 *   a(i, k) = a[i * a_row + k * a_step]
 *   b(k, j) = b[j / panel * b_panel + k * b_step + j % panel]
 * which covers both a plain matrix (b_panel = panel) and a packed one (b_step = panel). */
struct product {
    struct matrix c;
    int64_t depth;
    const float *a;
    int64_t a_row, a_step;
    const float *b;
    int64_t b_step, b_panel;
    const float *start;    /* NULL for zero; may be c. */
    int64_t start_stride;  /* 0 for a bias. */
    bool b_is_cold;        /* b is packed, and not yet in this core's cache: fetch ahead. */
    bool descending;       /* Take the panels from last to first. */
    struct wanted *wanted; /* Optional: fetched in passing, and used up. */
    const float *factors;  /* Optional: one for each row, which multiplies the whole sum. */
    const float *scales;   /* Of int8 weights: one for each column, to the end of the last panel. */
    /* For multiply_sparse: each row's count of words that are not zero, then their places in it. */
    const int32_t *places;
    int64_t places_row;
};

/* How a matrix of weights is kept: as 32-bit words, each of which holds 2^group_bits neighbours of
 * a row. Words are packed into panels as floats are. Float32 needs only `multiply`. */
struct weight_format {
    int32_t type; /* Of the elements, in a file. */
    int group_bits;
    bool has_scales;
    uint32_t flips; /* The bits of each word that a panel holds inverted. */
    /* Writes a row's words, the last padded with zeros, and returns its scale. `to` may be `row`.
     */
    float (*encode)(void *to, const float *row, int64_t n);
    /* `from` may lie in the first word of `row`. */
    void (*decode)(float *row, const void *from, int64_t n, float scale);
    /* A row of a left factor as `multiply` reads it, and the words that this takes for a depth in
     * words. Each row is converted by itself, so a result does not depend on its batch. */
    void (*prepare)(float *to, const float *row, int64_t n);
    int64_t (*prepared_words)(int64_t depth);
    /* For a narrow format: `a` is prepared rows, b is packed, and the depth is in words. */
    void (*multiply)(const struct product *product);
    /* Optional: the same sums from only the listed words of a's rows, for a packed b. */
    void (*multiply_sparse)(const struct product *product);
    /* A prepared row starts with this many words for each of depth. Not for int8. */
    int input_words;
};

enum {
    PRECISIONS = ATTN_PRECISION_INT8 + 1
};

static inline int64_t words_in(const struct weight_format *format, int64_t elements)
{
    return (elements + (1 << format->group_bits) - 1) >> format->group_bits;
}

/* A panel of int8 weights on its way to 4 bits. Weight k of each column becomes
 * (w - means[k]) * inverses[k]. */
struct coarsening {
    const float *panel, *scales;
    int64_t depth; /* In weights. */
    const float *means, *inverses;
};

/* One row of a cell's step. Gate arrays hold the gates side by side, each `width` wide. */
struct gates {
    int64_t width;
    const float *input; /* W x + b */
    float *recurrent;   /* U h + b; replaced by the gates' values. */
    float *extra;  /* Receives U h + b of gru's candidate, gru_reset's r * h, lstm's tanh c'. */
    float *hidden; /* Advanced in place. */
    float *cell;
};

/* One row of a cell's backward step. `hidden` and `cell` turn from the gradients of the new state
 * into those of the old, less the share that flows through U. `input` receives the gradient of W x.
 * That of U h is the same, except in gru_backward, which alone writes `recurrent`. */
struct gate_gradients {
    int64_t width;
    const float *gates, *extra, *previous_hidden, *previous_cell;
    float *input, *recurrent, *hidden, *cell;
};

/* One query's additive scores against some keys: v . tanh(query + key). The exponentials
 * e^(2 query) and e^(2 key) are optional; see exponentiate. */
struct additive {
    const float *v, *query, *query_exp;
    struct matrix keys, keys_exp;
};

/* One row of a normalisation. `bias` is optional. */
struct normalization {
    int64_t width;
    const float *gain, *bias;
    float epsilon;
    bool centers; /* Subtracts the mean, which the RMS form does not. */
};

/* Keys and values that lie anywhere: row j starts at rows[j] + offset, with its heads side by side.
 * Its values follow its keys, or if paired, each word has a key and a value in bfloat16. */
struct scattered {
    const float *const *rows;
    int64_t count, offset, heads, width;
    bool is_paired;
};

/* One slice of an optimizer's update. The gradient is scaled on the way in, and left zero. */
struct update {
    int64_t count;
    float *value, *gradient, *first, *second;
    float scale, rate, beta1, beta2, epsilon;
    float shrink;        /* Multiplies the value first: weight decay. */
    float second_unbias; /* Adam's 1 / sqrt(1 - beta2^t). */
};

struct kernels {
    const char *name;
    int lanes;
    int panel;         /* Columns in a panel of a packed matrix. */
    bool has_bfloat16; /* The processor multiplies it. */
    bool is_generic;   /* Nobody tuned them for this kind of processor. */

    /* Products. Packing writes panels of [depth, panel]; the last only up to a whole vector. */
    struct weight_format formats[PRECISIONS]; /* By attn_precision. */
    /* The same panels as int8's, with inputs of 16 bits even where bytes are faster. */
    struct weight_format fine_int8;
    /* For floats with their `places`, and int8 weights whose inputs are `b_step` words apart. */
    void (*multiply_by_input)(const struct product *product);
    /* For a coarse pass, where the processor gains by one; else NULL. It is only multiplied. */
    struct weight_format int4;
    void (*coarsen)(float *panel, float *scales, const struct coarsening *from);
    void (*pack)(float *panels, struct matrix b);
    void (*pack_transposed)(float *panels, struct matrix b_transposed);
    /* Its inverse, for panels that are `panel_stride` floats apart. */
    void (*unpack_transposed)(struct matrix b_transposed, const float *panels,
                              int64_t panel_stride);
    void (*flip)(float *words, uint32_t bits, int64_t n);
    /* pack(), rounding to bfloat16: panels of [(depth + 1) / 2, panel] words. */
    void (*pack_bfloat16)(float *panels, struct matrix b);
    /* The rows of `to` have room for whole vectors. */
    void (*copy_transposed)(struct matrix to, struct matrix from);
    /* c(i, j) = a_i . b_j, for a few rows of a, where packing b would cost more than the product.
     */
    void (*dots)(struct matrix c, struct matrix a, struct matrix b);

    /* Rows. An output may be one of the inputs. */
    void (*scale)(float *y, const float *x, float factor, int64_t n);
    void (*add_scaled)(float *y, const float *x, float factor, int64_t n); /* y += factor x */
    void (*scale_shift)(float *y, float factor, float shift, int64_t n);
    float (*dot)(const float *x, const float *y, int64_t n);
    float (*sum)(const float *x, int64_t n);
    /* Keeps each element with probability 1 - rate, scaled up; the same key gives the same mask. */
    void (*dropout)(float *x, float rate, uint64_t key, int64_t n);

    /* Softmax. max skips NaN, and is -inf if nothing else is there. */
    float (*max)(const float *x, int64_t n);
    float (*exp_sum)(float *y, const float *x, float shift,
                     int64_t n); /* y = e^(x - shift), or NULL */
    void (*exp_scaled)(float *x, float shift, float factor,
                       int64_t n); /* x = factor e^(x - shift) */
    /* A false or -inf entry of the mask, whose entries are `step` apart, sets its score to -inf. */
    void (*mask_bools)(float *scores, const uint8_t *mask, int64_t step, int64_t n);
    void (*mask_floats)(float *scores, const float *mask, int64_t step, int64_t n);
    /* One block of a running softmax, for each row: raises maxima[i] to cover the row, replaces the
     * row with e^(x - maxima[i]), and updates sums[i]. What was summed before shrinks by
     * shrinks[i]. Rows have room for whole vectors, and what is past their ends is overwritten. */
    void (*softmax_block)(struct matrix scores, float *maxima, float *sums, float *shrinks);
    /* dy = p (dy - delta) */
    void (*softmax_backward)(float *dy, const float *p, float delta, int64_t n);
    /* Writes the places of the words that are not all zero bits, and returns their number. */
    int32_t (*list_nonzero)(int32_t *places, const float *words, int64_t n);
    /* A value that at least k of the elements exceed, for k up to 64, and seldom many more; or
     * -inf. */
    float (*below_best)(const float *x, int64_t n, int32_t k);
    /* The first index with x > threshold, or n. */
    int64_t (*first_above)(const float *x, float threshold, int64_t n);

    /* Activations. The backward ones take the output y, and turn its gradient into the input's. */
    void (*tanh)(float *y, const float *x, int64_t n);
    void (*tanh_backward)(float *dy, const float *y, int64_t n);
    void (*relu)(float *y, const float *x, int64_t n);
    void (*relu_backward)(float *dy, const float *y, int64_t n);
    void (*maxout)(float *y, const float *x, int64_t n); /* x is 2 n wide. */
    void (*maxout_backward)(float *dx, const float *dy, const float *x, int64_t n);

    /* y = f(x), or if gated f(x) times the n elements after x's. Not for maxout. The backward pass
     * takes x, and gives as many gradients. */
    void (*activate)(enum attn_activation f, bool gated, float *y, const float *x, int64_t n);
    void (*activate_backward)(enum attn_activation f, bool gated, float *dx, const float *dy,
                              const float *x, int64_t n);

    /* Normalisation. y may be x. The backward pass turns dy into dx, and writes the row's share of
     * the gain's gradient. */
    void (*normalize)(const struct normalization *norm, float *y, const float *x);
    void (*normalize_backward)(const struct normalization *norm, float *dy, float *d_gain,
                               const float *x);

    /* One query's attention, with a row of scores or weights for each head. Scoring also fetches
     * the values. A head's sum is multiplied by its factor. */
    void (*pair_up)(float *words, const float *keys, const float *values, int64_t n);
    void (*scattered_scores)(struct matrix scores, const float *query, float scale,
                             const struct scattered *keys);
    void (*scattered_sum)(float *context, struct matrix weights, const float *factors,
                          const struct scattered *values);

    /* Additive scores. exponentiate gives e^(2 x), or marks a row that is out of range. */
    void (*exponentiate)(float *y, const float *x, int64_t n);
    void (*additive_scores)(float *scores, const struct additive *additive);
    /* Adds to the gradients of v, the query and the keys, from those of the scores. */
    void (*additive_backward)(const struct additive *additive, const float *d_scores, float *d_v,
                              float *d_query, struct matrix d_keys);

    /* Cells. The reset-before GRU has a product between its two halves. */
    void (*gru)(const struct gates *row);
    void (*gru_reset)(const struct gates *row);
    void (*gru_update)(const struct gates *row);
    void (*lstm)(const struct gates *row);
    void (*gru_backward)(const struct gate_gradients *row);
    void (*gru_update_backward)(const struct gate_gradients *row);
    void (*gru_reset_backward)(const struct gate_gradients *row, const float *d_reset_hidden);
    void (*lstm_backward)(const struct gate_gradients *row);

    /* Optimizers. */
    void (*adam)(const struct update *update);
    void (*adadelta)(const struct update *update);
    void (*sgd)(const struct update *update);
};

/* The best that the processor has and ATTN_ISA allows, chosen when the library is loaded. */
extern const struct kernels *kernels;

#define FLOAT32_FORMAT (&kernels->formats[ATTN_PRECISION_FLOAT32])
#define BFLOAT16_FORMAT (&kernels->formats[ATTN_PRECISION_BFLOAT16])

#endif
