#include "support/trials/trial.h"

#include <math.h>

trial_maker *const trial_makers[TRIAL_KINDS] = {
    linear_trial,    norm_trial,    embedding_trial, cell_trial,        encoder_trial,
    attention_trial, decoder_trial, model_trial,     transformer_trial,
};

attn_context *start_case(int index)
{
    draw_seed((uint64_t)index);
    return new_context(index % GEMM_MODES, DRAW_FROM(1, 2, 2, 3, 5));
}

void start_trial(struct trial *trial, attn_parameters *parameters)
{
    trial->parameters = parameters;
    trial->gradients = new_gradients(parameters);
    trial->tape = new_tape();
    trial->scope.table = table_of(parameters);
}

struct port *add_input(struct trial *trial, const char *name, const attn_tensor *tensor)
{
    struct port *port = &trial->inputs[trial->input_count++];
    *port = (struct port){name, scattered_copy(tensor), .values = doubles_of(tensor)};
    if (tensor->type == ATTN_FLOAT32 && !draw_one_in(6))
        port->gradient = scattered_copy(tensor);
    return port;
}

struct port *add_output(struct trial *trial, const char *name, const attn_tensor *tensor)
{
    struct port *port = &trial->outputs[trial->output_count++];
    *port = (struct port){name, scattered_copy(tensor), .values = doubles_of(tensor)};
    port->gradient = randomize(scattered_copy(tensor), 1);
    return port;
}

void expect_hard_weights(struct trial *trial, int64_t count)
{
    trial->scope.table->constants = new_doubles(count);
}

attn_tensor *port_tensor(const struct port *port)
{
    return port ? port->tensor : NULL;
}

attn_tensor *port_gradient(const struct port *port)
{
    return port ? port->gradient : NULL;
}

attn_tensor *draw_integers(int64_t count, int low, int high)
{
    return randomize_integers(new_tensor(DRAW_FROM(ATTN_INT32, ATTN_INT64), SHAPE(count)), low,
                              high);
}

int64_t entry_or(const struct port *port, int64_t index, int64_t otherwise)
{
    return port ? (int64_t)port->values[index] : otherwise;
}

attn_tensor *spoil_padding(attn_tensor *tensor, int axis, const struct port *lengths)
{
    for (int64_t item = 0; lengths && item < lengths->tensor->shape[0]; item++) {
        int64_t length = entry_or(lengths, item, 0);
        attn_tensor *whole = axis ? narrow(tensor, 0, item, 1) : tensor;
        fill(narrow(whole, axis, length, tensor->shape[axis] - length),
             tensor->type == ATTN_FLOAT32 ? NAN : DRAW_FROM(-1, 1 << 30));
    }
    return tensor;
}

int32_t draw_width(enum scale scale)
{
    if (scale == LARGE)
        return draw_one_in(4) ? draw_integer(257, 290) : draw_integer(60, 135);
    return draw_one_in(5) ? DRAW_FROM(15, 16, 17, 31, 32, 33) : draw_integer(1, 12);
}

attn_status run_trial(struct trial *trial, attn_context *context)
{
    for (int i = 0; i < trial->output_count; i++)
        fill(trial->outputs[i].tensor, -1);
    for (int i = 0; i < trial->input_count; i++)
        if (trial->inputs[i].gradient)
            fill(trial->inputs[i].gradient, -1);
    attn_status status = attn_gradients_clear(trial->gradients);
    if (status == ATTN_OK)
        status = trial->forward(trial, context);
    return status == ATTN_OK ? trial->backward(trial, context) : status;
}

attn_tensor *results_of(struct trial *trial)
{
    const attn_tensor *parts[2 * MAX_PORTS + 1] = {all_gradients(trial->gradients)};
    int count = 1;
    for (int i = 0; i < trial->output_count; i++)
        parts[count++] = trial->outputs[i].tensor;
    for (int i = 0; i < trial->input_count; i++)
        if (trial->inputs[i].gradient)
            parts[count++] = trial->inputs[i].gradient;
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += element_count(parts[i]);
    attn_tensor *all = ZEROS(total);
    float *next = all->data;
    for (int i = 0; i < count; i++)
        for (int64_t j = 0, size = element_count(parts[i]); j < size; j++)
            *next++ = (float)element(parts[i], j);
    return all;
}
