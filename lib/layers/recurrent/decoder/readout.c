/* The readout: a choice of [s'; y; c], and an optional layer over it. */
#include "core/pool.h"
#include "layers/recurrent/decoder/decoder.h"
#include "layers/tape.h"

enum {
    SOURCES = 3
};

/* The blocks that the features join; one that the readout does not see is absent. */
struct feature_job {
    struct matrix features, sources[SOURCES];
};

static struct feature_job sources_of(const attn_decoder *decoder, const struct state_parts *s,
                                     struct matrix inputs)
{
    struct matrix state =
        s->combined.data ? s->combined : layer_of(decoder, s, decoder->options.layers - 1).hidden;
    struct feature_job job = {.sources = {state, inputs, s->context}};
    for (int i = 0; i < SOURCES; i++) {
        if (!(decoder->options.readout_inputs >> i & 1))
            job.sources[i] = NO_MATRIX;
    }
    return job;
}

static void join(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct feature_job *job = context;
    (void)worker;
    for (int64_t i = 0, column = 0; i < SOURCES; column += job->sources[i++].columns) {
        struct matrix source = slice_rows(job->sources[i], first, end - first);
        if (source.data)
            matrix_copy(slice_columns(slice_rows(job->features, first, end - first), column,
                                      source.columns),
                        source);
    }
}

struct readout read_out(struct worker *worker, const attn_decoder *decoder, struct matrix states,
                        struct matrix inputs, struct matrix context_share, struct arena *keep)
{
    const struct linear *first = decoder->readout.weight ? &decoder->readout : &decoder->output;
    struct state_parts parts = parts_of(decoder, states);
    int64_t width = linear_input_dim(first) - (context_share.data ? parts.context.columns : 0);
    parts.context = context_share.data ? NO_MATRIX : parts.context;
    struct feature_job job = sources_of(decoder, &parts, inputs);
    job.features = take_matrix(worker, lasting(worker, keep), inputs.rows, width);
    parallel_rows(worker, inputs.rows, job.features.columns * ELEMENT_COST, join, &job);

    struct readout readout = {.features = job.features, .hidden = job.features};
    if (decoder->readout.weight) {
        readout.hidden =
            take_matrix(worker, lasting(worker, keep), inputs.rows, linear_output_dim(first));
        if (context_share.data)
            linear_complete(worker, first, readout.features, context_share, readout.hidden);
        else
            readout.kept = linear_forward(worker, first, readout.features, readout.hidden, keep);
    }
    return readout;
}

struct matrix read_out_backward(struct worker *worker, const attn_decoder *decoder,
                                const struct readout *readout, struct matrix d_hidden,
                                attn_gradients *gradients)
{
    if (!decoder->readout.weight)
        return d_hidden;
    struct matrix d_features = scratch_matrix(worker, d_hidden.rows, readout->features.columns);
    linear_backward(worker, &decoder->readout, readout->features, readout->kept, d_hidden,
                    d_features, NO_MATRIX, gradients);
    return d_features;
}

void spread_features(const attn_decoder *decoder, struct matrix d_features,
                     const struct state_parts *d_state, struct matrix d_inputs)
{
    struct feature_job job = sources_of(decoder, d_state, d_inputs);
    for (int64_t i = 0, column = 0; i < SOURCES; column += job.sources[i++].columns)
        matrix_add(job.sources[i], slice_columns(d_features, column, job.sources[i].columns));
}
