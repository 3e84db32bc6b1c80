/* The library's equations in plain float64 loops, written from its documentation and sharing no
 * code with it. There are no backward passes: gradients are checked by finite differences.
 * Arrays are packed and row-major, and results last until the test ends or rewinds. */
#ifndef ATTN_TESTS_REFERENCE_H
#define ATTN_TESTS_REFERENCE_H

#include "support/handles.h"

struct entry {
    const char *name;
    double *values;
    int64_t count;
};

/* A float64 copy of a parameter table.
 *
 * Straight-through weights are (one_hot - softmax) + softmax, the bracket being a constant. A first
 * pass stores those constants in the order it meets them, and later passes read them back, so that
 * finite differences give the straight-through gradient. */
struct table {
    int count;
    struct entry *entries;
    double *constants;
    int64_t stored, cursor;
};

struct table *table_of(const attn_parameters *parameters);

/* Part of a table: the names under a prefix. */
struct scope {
    struct table *table;
    char prefix[64];
};

struct scope inside(struct scope scope, const char *prefix);

/* The number of elements; 0 if there is no such parameter. */
int64_t parameter_size(struct scope scope, const char *name);

/* Fails unless the parameter exists, with `count` elements. */
const double *parameter(struct scope scope, const char *name, int64_t count);

double *new_doubles(int64_t count);
double *copy_doubles(double *to, const double *from, int64_t count);
double *joined(const double *a, int64_t a_count, const double *b, int64_t b_count);
double sigmoid(double x);

/* weight x + bias for each row of x; `bias` may be NULL. */
double *affine(const double *weight, const double *bias, const double *x, int64_t rows,
               int64_t inputs, int64_t units);

double *reference_linear(struct scope scope, attn_linear_options options, const double *x,
                         int64_t rows);

double *reference_norm(struct scope scope, attn_norm_options options, const double *x,
                       int64_t rows);

/* A recurrent state of one sequence: [layers * directions, hidden_dim] each. */
struct recurrent_state {
    double *hidden, *cell;
};

/* Advances stacked cells in place, and returns the top one's state. */
const double *reference_cells(struct scope scope, attn_cell_options options, const double *x,
                              struct recurrent_state state);

/* Encodes one sequence, advancing `state` in place. */
double *reference_encoder(struct scope scope, attn_encoder_options options, const double *x,
                          int64_t length, struct recurrent_state state);

/* One item's attention. The options have no default left but the scale. */
struct attention_item {
    const double *queries, *keys, *values;
    int64_t query_count, key_count;
    int64_t length;        /* The keys that are not padding. */
    const double *mask;    /* Optional [heads, query_count, key_count], added to the scores. */
    const double *history; /* [2 or 1, key_count], for the location score. */
    /* Optional, shaped as the mask: the one-hot weights that the library gave. A draw is taken as
     * it is, and a hard choice if it is the best within rounding. */
    const double *chosen;
    double *weights; /* Receives [heads, query_count, key_count]. */
};

uint32_t projections_of(const attn_attention_options *options);
int32_t output_width_of(const attn_attention_options *options);
double *reference_attention(struct scope scope, attn_attention_options options,
                            struct attention_item item);

struct reference_decoder {
    struct scope scope;
    attn_decoder_options options;
    const attn_attention_options *attention; /* NULL without one. */
};

/* One row of a decoder's state. */
struct decoder_row {
    struct attention_item memory;
    struct recurrent_state state;
    double *context, *combined;
    double *history; /* [2, key_count]: the last weights, and their running sum. */
};

struct decoder_row reference_decoder_row(const struct reference_decoder *decoder,
                                         struct attention_item memory);
const double *reference_decoder_input(const struct reference_decoder *decoder, int64_t token);

/* Advances the row, and returns the logits. */
double *reference_decoder_step(const struct reference_decoder *decoder, struct decoder_row *row,
                               const double *y);

struct reference_pair {
    const double *source, *target; /* Token ids. */
    int64_t source_length, target_length;
    double *scores;  /* Receives each target token's log-probability. */
    double *weights; /* Receives a row for each target token, `stride` apart. */
    int64_t stride;
};

/* A Transformer's logits for the pair's target. It fills in the weights, but not the scores. */
const double *reference_transformer(struct scope scope, attn_model_options options,
                                    struct reference_pair pair);

/* The pair's summed loss, for the options that attn_model_get_options() gives. */
double reference_loss(struct scope scope, attn_model_options options, double smoothing,
                      struct reference_pair pair);

#endif
