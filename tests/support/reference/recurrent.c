#include <math.h>
#include <stdio.h>

#include "support/reference/reference.h"

struct cell {
    int32_t kind;
    int64_t inputs, width, gates;
    const double *weight_ih, *weight_hh, *bias_ih, *bias_hh;
};

static const double *of_layer(struct scope scope, const char *name, int layer, bool reverse,
                              int64_t count)
{
    char full[48];
    snprintf(full, sizeof full, "%s_l%d%s", name, layer, reverse ? "_reverse" : "");
    return parameter(scope, full, count);
}

static struct cell find_cell(struct scope scope, attn_cell_options options, int layer, bool reverse)
{
    int64_t gates = options.kind == ATTN_CELL_LSTM ? 4 : options.kind >= ATTN_CELL_GRU ? 3 : 1;
    int64_t units = gates * options.hidden_dim;
    int64_t biases = options.flags & ATTN_CELL_NO_BIAS ? 0 : units;
    return (struct cell){
        .kind = options.kind,
        .inputs = options.input_dim,
        .width = options.hidden_dim,
        .gates = gates,
        .weight_ih = of_layer(scope, "weight_ih", layer, reverse, units * options.input_dim),
        .weight_hh = of_layer(scope, "weight_hh", layer, reverse, units * options.hidden_dim),
        .bias_ih = of_layer(scope, "bias_ih", layer, reverse, biases),
        .bias_hh = of_layer(scope, "bias_hh", layer, reverse, biases),
    };
}

static void advance_gru(struct cell cell, const double *wx, const double *uh, double *h)
{
    int64_t n = cell.width;
    bool reset_before = cell.kind == ATTN_CELL_GRU_RESET_BEFORE;
    double *reset = new_doubles(n);
    for (int64_t j = 0; j < n; j++)
        reset[j] = sigmoid(wx[j] + uh[j]) * (reset_before ? h[j] : uh[2 * n + j]);
    if (reset_before)
        reset = affine(cell.weight_hh + 2 * n * n, cell.bias_hh ? cell.bias_hh + 2 * n : NULL,
                       reset, 1, n, n);
    for (int64_t j = 0; j < n; j++) {
        double z = sigmoid(wx[n + j] + uh[n + j]);
        h[j] = (1 - z) * tanh(wx[2 * n + j] + reset[j]) + z * h[j];
    }
}

static void advance(struct cell cell, const double *x, double *h, double *c)
{
    size_t mark = test_mark();
    int64_t n = cell.width;
    const double *wx = affine(cell.weight_ih, cell.bias_ih, x, 1, cell.inputs, cell.gates * n);
    const double *uh = affine(cell.weight_hh, cell.bias_hh, h, 1, n, cell.gates * n);
    if (cell.gates == 3)
        advance_gru(cell, wx, uh, h);
    for (int64_t j = 0; j < n && cell.gates == 1; j++)
        h[j] = cell.kind == ATTN_CELL_RNN ? tanh(wx[j] + uh[j]) : fmax(0, wx[j] + uh[j]);
    for (int64_t j = 0; j < n && cell.gates == 4; j++) {
        c[j] = sigmoid(wx[n + j] + uh[n + j]) * c[j] +
               sigmoid(wx[j] + uh[j]) * tanh(wx[2 * n + j] + uh[2 * n + j]);
        h[j] = sigmoid(wx[3 * n + j] + uh[3 * n + j]) * tanh(c[j]);
    }
    test_rewind(mark);
}

const double *reference_cells(struct scope scope, attn_cell_options options, const double *x,
                              struct recurrent_state state)
{
    for (int layer = 0; layer < options.layers; layer++) {
        int64_t place = (int64_t)layer * options.hidden_dim;
        advance(find_cell(scope, options, layer, false), x, state.hidden + place,
                state.cell + place);
        x = state.hidden + place;
        options.input_dim = options.hidden_dim;
    }
    return x;
}

double *reference_encoder(struct scope scope, attn_encoder_options options, const double *x,
                          int64_t length, struct recurrent_state state)
{
    int directions = options.flags & ATTN_ENCODER_BIDIRECTIONAL ? 2 : 1;
    int64_t n = options.hidden_dim;
    attn_cell_options cells = {
        .flags = options.flags & ATTN_ENCODER_NO_BIAS ? ATTN_CELL_NO_BIAS : 0,
        .kind = options.cell,
        .input_dim = options.input_dim,
        .hidden_dim = options.hidden_dim,
    };
    double *output = NULL;
    for (int layer = 0; layer < options.layers; layer++) {
        output = new_doubles(length * directions * n);
        for (int reverse = 0; reverse < directions; reverse++) {
            struct cell cell = find_cell(scope, cells, layer, reverse);
            int64_t place = (layer * directions + reverse) * n;
            for (int64_t step = 0; step < length; step++) {
                int64_t t = reverse ? length - 1 - step : step;
                advance(cell, x + t * cell.inputs, state.hidden + place, state.cell + place);
                copy_doubles(output + (t * directions + reverse) * n, state.hidden + place, n);
            }
        }
        x = output;
        cells.input_dim = directions * options.hidden_dim;
    }
    return output;
}
