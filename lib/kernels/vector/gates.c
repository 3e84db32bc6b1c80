/* The element-wise part of each cell, fused into one pass over its gates. */
#include "kernels/vector/functions.h"

enum {
    RESET,
    UPDATE,
    CANDIDATE
};
enum {
    INPUT,
    FORGET,
    PROPOSAL,
    OUTPUT
};

/* One vector's position within a row of gates. */
struct place {
    int64_t width, i, left;
};

static inline vector get(const float *gates, int gate, struct place at)
{
    return load(gates + gate * at.width + at.i, at.left);
}

static inline void put(float *gates, int gate, struct place at, vector x)
{
    store(gates + gate * at.width + at.i, x, at.left);
}

static inline vector sigmoid_gate(const struct gates *g, int gate, struct place at)
{
    vector value = sigmoid(get(g->input, gate, at) + get(g->recurrent, gate, at));
    put(g->recurrent, gate, at, value);
    return value;
}

/* h' = (1 - z) n + z h, with n = tanh(W x + recurrent). */
static inline void interpolate(const struct gates *g, vector z, vector recurrent, struct place at)
{
    vector n = hyperbolic_tangent(get(g->input, CANDIDATE, at) + recurrent);
    put(g->recurrent, CANDIDATE, at, n);
    put(g->hidden, 0, at, multiply_add(z, get(g->hidden, 0, at) - n, n));
}

/* The gates get a pass of their own: one long chain of sigmoid and tanh would stall the core. */
static void sigmoid_gates(const struct gates *g, int first, int count)
{
    FOR_EACH_VECTOR (i, left, count * g->width)
        (void)sigmoid_gate(g, first, (struct place){g->width, i, left});
}

static void gru(const struct gates *g)
{
    sigmoid_gates(g, RESET, 2);
    FOR_EACH_VECTOR (i, left, g->width) {
        struct place at = {g->width, i, left};
        vector recurrent = get(g->recurrent, CANDIDATE, at);
        put(g->extra, 0, at, recurrent);
        interpolate(g, get(g->recurrent, UPDATE, at), get(g->recurrent, RESET, at) * recurrent, at);
    }
}

static void gru_reset(const struct gates *g)
{
    sigmoid_gates(g, RESET, 2);
    FOR_EACH_VECTOR (i, left, g->width) {
        struct place at = {g->width, i, left};
        put(g->extra, 0, at, get(g->recurrent, RESET, at) * get(g->hidden, 0, at));
    }
}

static void gru_update(const struct gates *g)
{
    FOR_EACH_VECTOR (i, left, g->width) {
        struct place at = {g->width, i, left};
        interpolate(g, get(g->recurrent, UPDATE, at), get(g->recurrent, CANDIDATE, at), at);
    }
}

static void lstm(const struct gates *g)
{
    sigmoid_gates(g, INPUT, 2);
    FOR_EACH_VECTOR (i, left, g->width) {
        struct place at = {g->width, i, left};
        vector proposal =
            hyperbolic_tangent(get(g->input, PROPOSAL, at) + get(g->recurrent, PROPOSAL, at));
        put(g->recurrent, PROPOSAL, at, proposal);
        put(g->cell, 0, at,
            multiply_add(get(g->recurrent, FORGET, at), get(g->cell, 0, at),
                         get(g->recurrent, INPUT, at) * proposal));
    }
    FOR_EACH_VECTOR (i, left, g->width) {
        struct place at = {g->width, i, left};
        vector squashed = hyperbolic_tangent(get(g->cell, 0, at));
        put(g->extra, 0, at, squashed);
        put(g->hidden, 0, at, sigmoid_gate(g, OUTPUT, at) * squashed);
    }
}

static inline vector sigmoid_slope(vector y)
{
    return y * (1.0F - y);
}

static inline vector tanh_slope(vector y)
{
    return 1.0F - y * y;
}

/* The backward pass of interpolate(). Returns the gradient of the candidate's sum. */
static inline vector interpolate_backward(const struct gate_gradients *d, struct place at)
{
    vector z = get(d->gates, UPDATE, at);
    vector n = get(d->gates, CANDIDATE, at);
    vector d_hidden = get(d->hidden, 0, at);
    vector d_candidate = d_hidden * (1.0F - z) * tanh_slope(n);
    put(d->input, UPDATE, at, d_hidden * (get(d->previous_hidden, 0, at) - n) * sigmoid_slope(z));
    put(d->input, CANDIDATE, at, d_candidate);
    put(d->hidden, 0, at, d_hidden * z);
    return d_candidate;
}

static void gru_backward(const struct gate_gradients *d)
{
    FOR_EACH_VECTOR (i, left, d->width) {
        struct place at = {d->width, i, left};
        vector r = get(d->gates, RESET, at);
        vector d_candidate = interpolate_backward(d, at);
        vector d_reset = d_candidate * get(d->extra, 0, at) * sigmoid_slope(r);
        put(d->input, RESET, at, d_reset);
        put(d->recurrent, RESET, at, d_reset);
        put(d->recurrent, UPDATE, at, get(d->input, UPDATE, at));
        put(d->recurrent, CANDIDATE, at, d_candidate * r);
    }
}

static void gru_update_backward(const struct gate_gradients *d)
{
    FOR_EACH_VECTOR (i, left, d->width)
        (void)interpolate_backward(d, (struct place){d->width, i, left});
}

static void gru_reset_backward(const struct gate_gradients *d, const float *d_reset_hidden)
{
    FOR_EACH_VECTOR (i, left, d->width) {
        struct place at = {d->width, i, left};
        vector r = get(d->gates, RESET, at);
        vector d_product = get(d_reset_hidden, 0, at);
        put(d->input, RESET, at, d_product * get(d->previous_hidden, 0, at) * sigmoid_slope(r));
        put(d->hidden, 0, at, multiply_add(d_product, r, get(d->hidden, 0, at)));
    }
}

static void lstm_backward(const struct gate_gradients *d)
{
    FOR_EACH_VECTOR (i, left, d->width) {
        struct place at = {d->width, i, left};
        vector input = get(d->gates, INPUT, at);
        vector forget = get(d->gates, FORGET, at);
        vector proposal = get(d->gates, PROPOSAL, at);
        vector output = get(d->gates, OUTPUT, at);
        vector squashed = get(d->extra, 0, at);
        vector d_hidden = get(d->hidden, 0, at);
        vector d_cell = multiply_add(d_hidden * output, tanh_slope(squashed), get(d->cell, 0, at));
        put(d->input, INPUT, at, d_cell * proposal * sigmoid_slope(input));
        put(d->input, FORGET, at, d_cell * get(d->previous_cell, 0, at) * sigmoid_slope(forget));
        put(d->input, PROPOSAL, at, d_cell * input * tanh_slope(proposal));
        put(d->input, OUTPUT, at, d_hidden * squashed * sigmoid_slope(output));
        put(d->cell, 0, at, d_cell * forget);
        put(d->hidden, 0, at, splat(0));
    }
}

void PER_ISA(install_gates)(struct kernels *table)
{
    table->gru = gru;
    table->gru_reset = gru_reset;
    table->gru_update = gru_update;
    table->lstm = lstm;
    table->gru_backward = gru_backward;
    table->gru_update_backward = gru_update_backward;
    table->gru_reset_backward = gru_reset_backward;
    table->lstm_backward = lstm_backward;
}
