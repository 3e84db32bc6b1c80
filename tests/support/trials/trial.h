/* A trial is a drawn layer with drawn arrays, ready to run forward and backward. All kinds share
 * one interface, so each property (right numbers, the same bits, no allocation, a status for every
 * fault) is written once and holds for every layer. */
#ifndef ATTN_TESTS_TRIAL_H
#define ATTN_TESTS_TRIAL_H

#include "support/reference/reference.h"

/* Results are within this of float64, relative to the array's largest if that is above 1. */
#define TOLERANCE 1e-5

enum scale {
    SMALL, /* Odd little sizes, on one thread's worth of work. */
    LARGE  /* Enough work to be threaded, and wide enough to cross tiles. */
};

/* An array of the forward pass. */
struct port {
    const char *name;
    attn_tensor *tensor;
    attn_tensor *gradient; /* May be NULL. */
    double *values;        /* The reference's copy of an input, or what it expects of an output. */
    bool optional;         /* An output that a brief run leaves out. */
    bool prepared;         /* An input that went into a memory or a state, not into the call. */
};

enum {
    MAX_PORTS = 8
};

struct trial {
    attn_status (*forward)(struct trial *trial, attn_context *context);
    attn_status (*backward)(struct trial *trial, attn_context *context);
    /* Fills the outputs' values, which start at zero, from the inputs' and the table. */
    void (*reference)(struct trial *trial);
    attn_parameters *parameters;
    attn_gradients *gradients;
    attn_tape *tape; /* NULL for a pass that does not record. */
    bool brief;
    struct scope scope;
    struct port inputs[MAX_PORTS], outputs[MAX_PORTS];
    int input_count, output_count;
    double loss; /* A term of the objective that the reference adds itself. */
};

typedef struct trial *trial_maker(attn_context *context, enum scale scale);
trial_maker linear_trial, norm_trial, embedding_trial, cell_trial, encoder_trial, attention_trial,
    decoder_trial, model_trial, transformer_trial;

/* All of them; the models' are last. */
enum {
    LAYER_KINDS = 7,
    TRIAL_KINDS = 9
};
extern trial_maker *const trial_makers[TRIAL_KINDS];

/* Seeds the draws for case `index` of a loop test, and makes a context whose GEMM mode cycles. */
attn_context *start_case(int index);

/* Runs both passes and holds every result to the reference. */
void check_trial(struct trial *trial, attn_context *context);

/* Clears the results, and runs both passes. */
attn_status run_trial(struct trial *trial, attn_context *context);

/* Every output and gradient, copied into one vector. */
attn_tensor *results_of(struct trial *trial);

/* For the makers. The tensors given are packed, and get a drawn layout. */
void start_trial(struct trial *trial, attn_parameters *parameters);
struct port *add_input(struct trial *trial, const char *name, const attn_tensor *tensor);
struct port *add_output(struct trial *trial, const char *name, const attn_tensor *tensor);
void expect_hard_weights(struct trial *trial, int64_t count);

/* The members of a port that may be absent. */
attn_tensor *port_tensor(const struct port *port);
attn_tensor *port_gradient(const struct port *port);

/* Integers [count], of either integer type. */
attn_tensor *draw_integers(int64_t count, int low, int high);

/* Entry `index` of an optional vector. */
int64_t entry_or(const struct port *port, int64_t index, int64_t otherwise);

/* Overwrites what lies past each item's length along `axis` with a value that would show. */
attn_tensor *spoil_padding(attn_tensor *tensor, int axis, const struct port *lengths);

/* Mostly small, but now and then next to a multiple of a vector or a panel. */
int32_t draw_width(enum scale scale);

#endif
