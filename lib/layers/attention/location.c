/* The location score (Chorowski et al. 2015) is the additive score over keys that differ for each
 * query: U k_j + L f_j, where f is a convolution of the query's earlier weights. The convolution
 * is a product with the window of weights around each key. */
#include "core/arithmetic.h"
#include "layers/attention/attention.h"

static int64_t source_of(const struct attention_call *call, int64_t item)
{
    return call->selection.items ? call->selection.items[item] : item;
}

/* Copies the history into the windows, or adds the windows back into it. */
static void slide(const attn_attention *layer, const struct attention_call *call,
                  struct matrix history, struct matrix windows, bool backward)
{
    const struct keyset *keyset = call->keyset;
    int64_t keys = keyset->keys.length;
    int64_t size = layer->options.location_window;
    for (int64_t item = 0; item < history.rows; item++) {
        int64_t length = keyset->lengths ? keyset->lengths[source_of(call, item)] : keys;
        for (int64_t key = 0; key < length; key++) {
            int64_t start = key - size / 2;
            for (int64_t channel = 0; channel < history_channels(layer); channel++) {
                float *weights =
                    row_of(history, item) + channel * history.columns / history_channels(layer);
                float *window = row_of(windows, item * keys + key) + channel * size;
                for (int64_t j = greater(start, 0); j < lesser(start + size, length); j++) {
                    if (backward)
                        weights[j] += window[j - start];
                    else
                        window[j - start] = weights[j];
                }
            }
        }
    }
}

struct located locate(struct worker *worker, const attn_attention *layer,
                      const struct attention_call *call)
{
    struct located located = {0};
    if (!layer->filters.weight)
        return located;
    struct heads like = call->keyset->keys;
    like.batch = call->queries.batch;
    located.keys = take_heads(worker, worker->arena, &like, like.width);
    located.windows = scratch_zeros(worker, heads_rows(&like), linear_input_dim(&layer->filters));
    located.features =
        scratch_matrix(worker, heads_rows(&like), linear_output_dim(&layer->filters));
    slide(layer, call, call->history, located.windows, false);
    (void)linear_forward(worker, &layer->filters, located.windows, located.features, NULL);
    (void)linear_forward(worker, &layer->location, located.features,
                         heads_matrix(worker, &located.keys), NULL);
    for (int64_t item = 0; item < like.batch; item++)
        matrix_add(head_of(&located.keys, item, 0),
                   head_of(&call->keyset->keys, source_of(call, item), 0));
    return located;
}

void locate_backward(struct worker *worker, const attn_attention *layer,
                     const struct attention_call *call, const struct located *located,
                     const struct heads *d_keys, const struct attention_gradients *d)
{
    struct matrix d_features =
        scratch_matrix(worker, located->features.rows, located->features.columns);
    struct matrix d_windows =
        scratch_matrix(worker, located->windows.rows, located->windows.columns);
    for (int64_t item = 0; item < d_keys->batch; item++)
        matrix_add(head_of(&d->keyset->keys, source_of(call, item), 0), head_of(d_keys, item, 0));
    linear_backward(worker, &layer->location, located->features, NO_MATRIX,
                    heads_matrix(worker, d_keys), d_features, NO_MATRIX, d->parameters);
    linear_backward(worker, &layer->filters, located->windows, NO_MATRIX, d_features, d_windows,
                    NO_MATRIX, d->parameters);
    slide(layer, call, d->history, d_windows, true);
}
