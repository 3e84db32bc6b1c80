/* The decoder: cells, attention and a readout. */
#ifndef ATTN_DECODER_DECODER_H
#define ATTN_DECODER_DECODER_H

#include <attn/decoder.h>

#include "layers/attention/attention.h"
#include "layers/recurrent/cell.h"
#include "layers/recurrent/layout.h"

struct attn_decoder {
    struct object object;
    attn_decoder_options options; /* Resolved. */
    attn_parameters table;
    const attn_attention *attention; /* Or NULL. */
    const struct parameter *embedding;
    struct linear combine, readout, output;
    /* The first cell reads y and, beside it, what is fed back: c, h~ or nothing. */
    int64_t input_column, fed_column, fed_dim;
    struct cell second_cell;
    struct cell cells[];
};

/* Checks the options and builds the decoder, without its parameters' storage. */
attn_status decoder_build(const attn_decoder_options *options, const attn_attention *attention,
                          attn_decoder **decoder);

/* A state is one matrix, with all that belongs to a row side by side, so that reordering or
 * recording it is a copy of rows. Its gradient has the same form. */
int64_t state_width(const attn_decoder *decoder, int64_t keys);

struct state_parts {
    struct matrix hidden, cell; /* Every layer's, side by side. */
    struct matrix context, combined;
    struct matrix history; /* The weights, then their sum if the score needs it. */
    struct matrix weights, weight_sum;
};
struct state_parts parts_of(const attn_decoder *decoder, struct matrix state);
struct cell_state layer_of(const attn_decoder *decoder, const struct state_parts *parts, int layer);

/* [c; s'], in scratch memory. */
struct matrix join_context_and_state(struct worker *worker, const attn_decoder *decoder,
                                     const struct state_parts *parts);

/* Rows on their way through the steps. */
struct decoding {
    struct matrix state;
    const struct keyset *keyset; /* NULL without attention. */
    const struct own_keys *own;  /* Optional [rows]; then the keyset gives only the widths. */
    int32_t *items;              /* [rows] */
    int64_t *streams;            /* [rows] */
    uint64_t seed;
    int64_t step;
    bool is_folded; /* The values are decoder_fold()'s, and the state's context is not kept. */
};

/* For inference: values, in scratch memory, that give the context's shares of a cell's gates and
 * of the readout's units, side by side, in place of the context itself. */
bool decoder_can_fold(const attn_decoder *decoder);
struct matrix decoder_fold(struct worker *worker, const attn_decoder *decoder,
                           struct matrix values);
struct matrix folded_gates(const attn_decoder *decoder, struct matrix shares);
struct matrix folded_units(const attn_decoder *decoder, struct matrix shares);

/* The bytes that a decoding's arrays take, and a decoding laid out in so many. */
int64_t decoding_size(int64_t rows, int64_t width);
struct decoding decoding_in(void *memory, int64_t rows, int64_t width);

/* A copy of rows[i] of `from`, or for NULL of the first `count`: in memory, or in an arena. */
struct decoding decoding_select(void *memory, const struct decoding *from, const int32_t *rows,
                                int64_t count);
struct decoding decoding_take(struct worker *worker, struct arena *arena,
                              const struct decoding *from, const int32_t *rows, int64_t count);

/* What steps keep for the backward pass; its matrices have a row for each row of each step. */
struct decoder_trace {
    struct cell_trace *cells; /* [layers], then the second cell's. */
    struct matrix fed;
    struct attention_step {
        struct attention_call call;
        struct attention_trace trace;
    } * steps;
};

/* The readout, up to the input of the output projection. */
struct readout {
    struct matrix features, kept, hidden;
};
/* `context_share`, if present, is the context's part of the units, and is overwritten. */
struct readout read_out(struct worker *worker, const attn_decoder *decoder, struct matrix states,
                        struct matrix inputs, struct matrix context_share, struct arena *keep);

/* From the gradient of `hidden` to that of the features, which is then added to its sources'. */
struct matrix read_out_backward(struct worker *worker, const attn_decoder *decoder,
                                const struct readout *readout, struct matrix d_hidden,
                                attn_gradients *gradients);
void spread_features(const attn_decoder *decoder, struct matrix d_features,
                     const struct state_parts *d_state, struct matrix d_inputs);

/* A step of inference. With `reads_out`, it returns the input of the output projection, in scratch
 * memory. */
struct matrix decoder_advance(struct worker *worker, const attn_decoder *decoder,
                              struct decoding *decoding, struct matrix inputs, bool reads_out);

/* The same up to the logits, which may be absent. */
void decoder_step(struct worker *worker, const attn_decoder *decoder, struct decoding *decoding,
                  struct matrix inputs, struct matrix logits);

/* Copies between rows of states for different numbers of keys. Further keys have no weight. */
void state_copy(const attn_decoder *decoder, struct matrix to, struct matrix from);

/* A pass over given inputs. All that does not depend on the step before is one product over all
 * steps: the inputs' share of the gates, the readout, and the weights' gradients. */
struct decoder_pass {
    struct layout layout;
    struct decoding decoding; /* In the layout's order; advanced in place. */
    struct matrix inputs;
    bool reinforces; /* Draw keys on half of the steps, and attend softly on the rest. */
    /* Results. */
    struct matrix states; /* After each step. */
    struct readout readout;
    struct decoder_trace trace;
};
void decoder_run(struct worker *worker, const attn_decoder *decoder, struct decoder_pass *pass,
                 struct arena *keep);

struct decoder_gradients {
    struct matrix readout;                 /* Read. */
    const struct keyset_gradients *keyset; /* Added to. */
    struct reinforce reinforce;            /* If the pass reinforces; in the layout's order. */
    attn_gradients *parameters;
    struct matrix inputs, first_state; /* Results, in scratch memory. */
};
void decoder_run_backward(struct worker *worker, const attn_decoder *decoder,
                          const struct decoder_pass *pass, struct decoder_gradients *d);

#endif
