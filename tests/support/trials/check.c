/* Holds a trial to its reference, and its gradients to the reference's finite differences. */
#include <math.h>
#include <string.h>

#include "support/trials/trial.h"

/* Small enough that a ReLU or a maxout almost never changes sides. */
#define STEP 0x1p-25
/* Relative to a gradient's norm, if that is above 1. */
#define GRADIENT_TOLERANCE 5e-5

static void run_reference(struct trial *trial)
{
    size_t mark = test_mark();
    for (int i = 0; i < trial->output_count; i++)
        memset(trial->outputs[i].values, 0,
               (size_t)element_count(trial->outputs[i].tensor) * sizeof(double));
    trial->loss = 0;
    trial->scope.table->cursor = 0;
    trial->reference(trial);
    test_rewind(mark);
}

/* The function whose gradient the backward pass gives: the outputs, weighed by their gradients. */
static long double objective(struct trial *trial)
{
    run_reference(trial);
    long double sum = trial->loss;
    for (int i = 0; i < trial->output_count; i++) {
        const struct port *port = &trial->outputs[i];
        int64_t count = port->gradient ? element_count(port->gradient) : 0;
        for (int64_t j = 0; j < count; j++)
            sum += port->values[j] * element(port->gradient, j);
    }
    return sum;
}

/* Compares the slopes along a drawn direction. No element's share of it is small, so one wrong
 * element shows, for two runs of the reference however large the array. */
static void check_gradient(struct trial *trial, const char *name, double *values,
                           const attn_tensor *gradient)
{
    size_t mark = test_mark();
    int64_t count = element_count(gradient);
    const double *origin = copy_doubles(new_doubles(count), values, count);
    double *direction = new_doubles(count);
    double slope = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        direction[i] = (1 + draw_real(0.5)) * DRAW_FROM(-1, 1);
        slope += direction[i] * element(gradient, i);
        squares += element(gradient, i) * element(gradient, i);
    }
    long double difference = 0;
    for (int side = -1; side <= 1; side += 2) {
        for (int64_t i = 0; i < count; i++)
            values[i] = origin[i] + side * STEP * direction[i];
        difference += side * objective(trial);
    }
    copy_doubles(values, origin, count);
    double expected = (double)difference / (2 * STEP);
    if (!isfinite(squares) ||
        !(fabs(slope - expected) <= GRADIENT_TOLERANCE * fmax(1, sqrt(squares))))
        fail_at(__FILE__, __LINE__, "the gradient of %s (norm %.3g) has slope %.7g, not %.7g", name,
                sqrt(squares), slope, expected);
    test_rewind(mark);
}

static void check_gradients(struct trial *trial)
{
    for (int i = 0; i < trial->input_count; i++) {
        const struct port *port = &trial->inputs[i];
        if (port->gradient)
            check_gradient(trial, port->name, port->values, port->gradient);
    }
    for (int i = 0; i < trial->scope.table->count; i++) {
        struct entry entry = trial->scope.table->entries[i];
        attn_tensor *gradient = get_parameter(trial->parameters, entry.name);
        ASSERT_OK(attn_gradients_get(trial->gradients, entry.name, gradient));
        check_gradient(trial, entry.name, entry.values, gradient);
    }
}

static void check_forward(struct trial *trial, attn_context *context, bool is_first)
{
    for (int i = 0; i < trial->output_count; i++)
        if (!(trial->brief && trial->outputs[i].optional))
            fill(trial->outputs[i].tensor, NAN);
    ASSERT_OK(trial->forward(trial, context));
    if (is_first)
        run_reference(trial);
    for (int i = 0; i < trial->output_count; i++) {
        const struct port *port = &trial->outputs[i];
        assert_close(__FILE__, __LINE__, port->name, port->tensor, port->values, TOLERANCE);
    }
}

/* A tape can be played again, and the parameters' gradients then add up. */
static void check_replay(struct trial *trial, attn_context *context)
{
    const attn_tensor *first = results_of(trial);
    double *expected = doubles_of(first);
    for (int64_t i = 0; i < all_gradients(trial->gradients)->shape[0]; i++)
        expected[i] *= 2;
    ASSERT_OK(trial->backward(trial, context));
    assert_close(__FILE__, __LINE__, "the second backward pass", results_of(trial), expected,
                 TOLERANCE);
}

void check_trial(struct trial *trial, attn_context *context)
{
    /* Leaving out the tape or an optional output may each choose another path. */
    attn_tape *tape = trial->tape;
    trial->tape = NULL;
    check_forward(trial, context, true);
    trial->brief = true;
    check_forward(trial, context, false);
    trial->tape = tape;
    for (int i = 0; i < trial->output_count; i++)
        if (trial->outputs[i].optional && trial->outputs[i].gradient)
            trial->brief = false;
    check_forward(trial, context, false);

    for (int i = 0; i < trial->input_count; i++)
        if (trial->inputs[i].gradient)
            fill(trial->inputs[i].gradient, NAN);
    ASSERT_OK(trial->backward(trial, context));
    check_gradients(trial);
    check_replay(trial, context);
}
