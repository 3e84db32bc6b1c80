/* The kernels of cells, additive scores and optimizers. The width is `_i` + 1. */
#include "kernel_arrays.h"

/* The numbers that one unit of a cell depends on: W x and U h of each gate, and its state. */
enum {
    WX = 0,
    UH = 4,
    HIDDEN = 8,
    CELL,
    VARIABLES
};

/* One unit's new state, and the second number it passes on: c', or r * h before the reset. */
struct unit {
    double hidden, second;
};

static struct unit advance_unit(int kind, const double *x)
{
    double first = sigmoid(x[WX] + x[UH]), second = sigmoid(x[WX + 1] + x[UH + 1]);
    if (kind == ATTN_CELL_LSTM) {
        double cell = second * x[CELL] + first * tanh(x[WX + 2] + x[UH + 2]);
        return (struct unit){sigmoid(x[WX + 3] + x[UH + 3]) * tanh(cell), cell};
    }
    bool before = kind == ATTN_CELL_GRU_RESET_BEFORE;
    double candidate = tanh(x[WX + 2] + (before ? 1 : first) * x[UH + 2]);
    return (struct unit){(1 - second) * candidate + second * x[HIDDEN],
                         before ? first * x[HIDDEN] : 0};
}

static double slope_of_unit(int kind, double *x, int variable, struct unit gradient)
{
    double origin = x[variable];
    x[variable] = origin + 1e-6;
    struct unit above = advance_unit(kind, x);
    x[variable] = origin - 1e-6;
    struct unit below = advance_unit(kind, x);
    x[variable] = origin;
    return (gradient.hidden * (above.hidden - below.hidden) +
            gradient.second * (above.second - below.second)) /
           2e-6;
}

static float *duplicate(const float *x, int64_t count)
{
    float *copy = ZEROS(count)->data;
    floats_copy(copy, x, count);
    return copy;
}

static void run_cell(int kind, const struct gates *row, const struct gate_gradients *d)
{
    if (kind == ATTN_CELL_GRU) {
        kernels->gru(row);
        kernels->gru_backward(d);
    } else if (kind == ATTN_CELL_LSTM) {
        kernels->lstm(row);
        kernels->lstm_backward(d);
    } else {
        kernels->gru_reset(row);
        kernels->gru_update(row);
        kernels->gru_update_backward(d);
        kernels->gru_reset_backward(d, d->cell);
    }
}

static void check_cell(int kind, int64_t n)
{
    int gates = kind == ATTN_CELL_LSTM ? 4 : 3;
    const float *wx = draw_floats(gates * n, 3), *uh = draw_floats(gates * n, 3);
    const float *hidden = draw_floats(n, 1), *cell = draw_floats(n, 2);
    const float *d_hidden = draw_floats(n, 1), *d_second = draw_floats(n, 1);
    struct gates row = {
        n, wx, duplicate(uh, gates * n), ZEROS(n)->data, duplicate(hidden, n), duplicate(cell, n)};
    struct gate_gradients d = {.width = n,
                               .gates = row.recurrent,
                               .extra = row.extra,
                               .previous_hidden = hidden,
                               .previous_cell = cell,
                               .input = draw_floats(gates * n, 1),
                               .recurrent = draw_floats(gates * n, 1),
                               .hidden = duplicate(d_hidden, n),
                               .cell = duplicate(d_second, n)};
    run_cell(kind, &row, &d);
    const float *d_uh = kind == ATTN_CELL_GRU ? d.recurrent : d.input;
    for (int64_t j = 0; j < n; j++) {
        double x[VARIABLES] = {[HIDDEN] = hidden[j], [CELL] = cell[j]};
        for (int gate = 0; gate < gates; gate++) {
            x[WX + gate] = wx[gate * n + j];
            x[UH + gate] = uh[gate * n + j];
        }
        struct unit next = advance_unit(kind, x), gradient = {d_hidden[j], d_second[j]};
        ASSERT_NEAR(row.hidden[j], next.hidden, 6e-7);
        if (kind != ATTN_CELL_GRU)
            ASSERT_NEAR((kind == ATTN_CELL_LSTM ? row.cell : row.extra)[j], next.second, 6e-7);
        for (int gate = 0; gate < gates; gate++) {
            ASSERT_NEAR(d.input[gate * n + j], slope_of_unit(kind, x, WX + gate, gradient), 1e-6);
            ASSERT_NEAR(d_uh[gate * n + j], slope_of_unit(kind, x, UH + gate, gradient), 1e-6);
        }
        ASSERT_NEAR(d.hidden[j], slope_of_unit(kind, x, HIDDEN, gradient), 1e-6);
        if (kind == ATTN_CELL_LSTM)
            ASSERT_NEAR(d.cell[j], slope_of_unit(kind, x, CELL, gradient), 1e-6);
    }
}

START_TEST(cells)
{
    draw_seed(_i);
    for (int kind = ATTN_CELL_GRU; kind <= ATTN_CELL_LSTM; kind++)
        check_cell(kind, _i + 1);
}
END_TEST

/* Some elements are large, on either side of the range in which the exponentials serve, and cancel
 * between the query and the keys. */
static struct additive draw_additive(int64_t n, int64_t count)
{
    float *query = draw_floats(n, 2), *query_exp = ZEROS(n)->data;
    struct matrix keys = draw_matrix(count, n, 2), keys_exp = draw_matrix(count, n, 1);
    int place = draw_integer(0, (int)n - 1);
    float offset = (float)DRAW_FROM(0, 0, 17, -19, 21, 43, -100);
    query[place] += offset;
    kernels->exponentiate(query_exp, query, n);
    for (int64_t j = 0; j < count; j++) {
        row_of(keys, j)[place] += (float)DRAW_FROM(-1, -1, -1, 0, 1) * offset;
        kernels->exponentiate(row_of(keys_exp, j), row_of(keys, j), n);
    }
    struct additive additive = {.v = draw_floats(n, 1), .query = query, .keys = keys};
    if (!draw_one_in(4)) {
        additive.query_exp = query_exp;
        additive.keys_exp = keys_exp;
    }
    return additive;
}

START_TEST(additive_scores)
{
    draw_seed(_i);
    int64_t n = _i % LENGTHS + 1, count = draw_integer(1, 14);
    struct additive a = draw_additive(n, count);
    float *scores = draw_floats(count, 1), *d_scores = draw_floats(count, 1);
    float *d_v = draw_floats(n, 1), *d_query = draw_floats(n, 1);
    struct matrix d_keys = draw_matrix(count, n, 1);
    d_scores[0] *= (float)draw_integer(0, 1);

    double *expected = new_doubles(count), *expected_keys = new_doubles(count * n);
    double *expected_v = widen(d_v, n), *expected_query = widen(d_query, n);
    for (int64_t j = 0; j < count; j++)
        for (int64_t i = 0; i < n; i++) {
            double t = tanh((double)a.query[i] + row_of(a.keys, j)[i]);
            double slope = (1 - t * t) * a.v[i] * d_scores[j];
            expected[j] += a.v[i] * t;
            expected_v[i] += t * d_scores[j];
            expected_query[i] += slope;
            expected_keys[j * n + i] = row_of(d_keys, j)[i] + slope;
        }
    kernels->additive_scores(scores, &a);
    kernels->additive_backward(&a, d_scores, d_v, d_query, d_keys);
    ASSERT_EACH(scores, count, expected[i], 3e-6);
    ASSERT_EACH(d_v, n, expected_v[i], 2e-6);
    ASSERT_EACH(d_query, n, expected_query[i], 2e-6);
    ASSERT_EACH(expected_keys, count * n, row_of(d_keys, i / n)[i % n], 1e-6);
    assert_gaps_untouched(d_keys);
}
END_TEST

/* With one unit and v = 1, a score is the tanh itself. Keys stay near the query's opposite, where
 * the tanh is steep. */
START_TEST(the_factored_tanh_is_accurate)
{
    enum {
        KEYS = 4096
    };
    draw_seed(_i);
    float query = 1.9F * (float)(_i - 10), query_exp = 0, one = 1, *scores = ZEROS(KEYS)->data;
    struct matrix keys = draw_matrix(KEYS, 1, 5), keys_exp = draw_matrix(KEYS, 1, 1);
    kernels->exponentiate(&query_exp, &query, 1);
    for (int j = 0; j < KEYS; j++) {
        *row_of(keys, j) -= query;
        kernels->exponentiate(row_of(keys_exp, j), row_of(keys, j), 1);
    }
    kernels->additive_scores(scores, &(struct additive){&one, &query, &query_exp, keys, keys_exp});
    for (int j = 0; j < KEYS; j++)
        ASSERT_NEAR(scores[j] - tanh((double)query + *row_of(keys, j)), 0, 5e-7);
}
END_TEST

/* Advances one weight's moments, and returns its step before the learning rate. */
static double step_of(int optimizer, const struct update *u, double g, double *first,
                      double *second)
{
    if (optimizer == ATTN_OPTIMIZER_SGD)
        return *first = u->beta1 * *first + g;
    *second = u->beta2 * *second + (1.0 - u->beta2) * g * g;
    if (optimizer == ATTN_OPTIMIZER_ADAM) {
        *first = u->beta1 * *first + (1.0 - u->beta1) * g;
        return *first / (sqrt(*second) * u->second_unbias + u->epsilon);
    }
    double step = sqrt(*first + u->epsilon) / sqrt(*second + u->epsilon) * g;
    *first = u->beta2 * *first + (1.0 - u->beta2) * step * step;
    return step;
}

START_TEST(optimizers)
{
    int64_t n = _i + 1;
    void (*const run[])(const struct update *) = {kernels->adam, kernels->adadelta, kernels->sgd};
    for (int optimizer = 0; optimizer < COUNT_OF(run); optimizer++) {
        struct update u = {.count = n,
                           .value = draw_floats(n, 1),
                           .first = ZEROS(n)->data,
                           .second = ZEROS(n)->data,
                           .scale = 0.5F,
                           .rate = 0.25F,
                           .beta1 = 0.8F,
                           .beta2 = 0.9F,
                           .epsilon = 0.01F,
                           .shrink = 0.97F,
                           .second_unbias = 1.5F};
        double *value = widen(u.value, n), *first = new_doubles(n), *second = new_doubles(n);
        for (int update = 0; update < 3; update++) {
            u.gradient = draw_floats(n, 2);
            for (int64_t i = 0; i < n; i++)
                value[i] =
                    u.shrink * value[i] -
                    u.rate * step_of(optimizer, &u, u.scale * u.gradient[i], &first[i], &second[i]);
            run[optimizer](&u);
            ASSERT_EACH(u.value, n, value[i], 5e-7);
            ASSERT_EACH(u.gradient, n, 0, 0);
        }
    }
}
END_TEST

void add_tests(void)
{
    add_loop_test(cells, LENGTHS);
    add_loop_test(additive_scores, 2 * LENGTHS);
    add_loop_test(the_factored_tanh_is_accurate, 21);
    add_loop_test(optimizers, LENGTHS);
}
