#include "layers/coarse.h"

#include <math.h>

#include "core/arithmetic.h"
#include "core/pool.h"

enum {
    LEAST_WEIGHTS = 4 << 20, /* Fewer stay in the cache, and refining costs what the pass saves. */
    LEAST_OUTPUTS = 2048,
    SAMPLED_ROWS = 2048 /* For the means and deviations. */
};

struct coarse_weights {
    struct object object;
    uint64_t version; /* Of the parameter that it was made from. */
    struct operand operand;
    float *means, *deviations; /* [inputs] */
    alignas(CACHE_LINE) float floats[];
};

bool suits_coarse_pass(const struct linear *layer)
{
    const struct parameter *w = layer->weight;
    return kernels->int4.multiply && w->format->has_scales && w->rows >= LEAST_OUTPUTS &&
           w->rows * w->columns >= LEAST_WEIGHTS;
}

/* From evenly spaced panels of rows. */
static void measure_columns(struct worker *worker, const struct parameter *w,
                            struct coarse_weights *self)
{
    struct matrix rows = scratch_matrix(worker, kernels->panel, w->columns);
    int64_t panels = SAMPLED_ROWS / rows.rows;
    float *squares = self->deviations;
    for (int64_t i = 0; i < panels; i++) {
        parameter_read(w, w->rows / rows.rows * i / panels * rows.rows, rows);
        for (int64_t row = 0; row < rows.rows; row++) {
            const float *x = row_of(rows, row);
            for (int64_t k = 0; k < w->columns; k++) {
                self->means[k] += x[k] / SAMPLED_ROWS;
                squares[k] += x[k] * x[k] / SAMPLED_ROWS;
            }
        }
    }
    /* A column that is constant in the sample may not be so elsewhere. */
    float least = fmaxf(kernels->sum(squares, w->columns) / (float)w->columns * 1e-4F, 1e-30F);
    for (int64_t k = 0; k < w->columns; k++)
        self->deviations[k] = sqrtf(fmaxf(squares[k] - self->means[k] * self->means[k], least));
}

struct coarsen_job {
    struct operand from, to;
    const float *means, *inverses;
};

static void coarsen_panels(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct coarsen_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        struct operand from = operand_slice_panels(job->from, i, i + 1);
        struct operand to = operand_slice_panels(job->to, i, i + 1);
        kernels->coarsen((float *)to.panels, (float *)to.scales,
                         &(struct coarsening){from.panels, from.scales, operand_rows(from),
                                              job->means, job->inverses});
    }
}

static struct coarse_weights *coarse_create(struct worker *worker, const struct parameter *w)
{
    int64_t depth = words_in(&kernels->int4, w->columns);
    int64_t rows = padded_rows(w);
    struct coarse_weights *self = call_own(
        worker,
        object_create(sizeof *self + (size_t)(rows * (depth + 1) + 2 * w->columns) * sizeof(float),
                      NULL));
    self->version = w->version;
    self->operand = forward_weight(w);
    self->operand.format = &kernels->int4;
    self->operand.panels = self->floats;
    self->operand.panel_stride = depth * kernels->panel;
    self->operand.scales = self->floats + rows * depth;
    self->means = self->floats + rows * (depth + 1);
    self->deviations = self->means + w->columns;

    size_t mark = scratch_mark(worker);
    measure_columns(worker, w, self);
    float *inverses = scratch(worker, w->columns, sizeof *inverses);
    for (int64_t k = 0; k < w->columns; k++)
        inverses[k] = 1 / self->deviations[k];
    parallel_rows(worker, rows / kernels->panel, w->columns * kernels->panel * ELEMENT_COST,
                  coarsen_panels,
                  &(struct coarsen_job){forward_weight(w), self->operand, self->means, inverses});
    scratch_rewind(worker, mark);
    return object_retain(self);
}

/* A thread takes the parameter's copy out while it looks at it, so none can free it under another.
 * One that finds none makes its own, to the same bits. */
void hold_coarse_weights(struct worker *worker, const struct linear *layer,
                         const struct coarse_weights **held)
{
    struct parameter *w = (struct parameter *)layer->weight;
    if (*held && (*held)->version == w->version)
        return;
    struct coarse_weights *kept = atomic_exchange(&w->coarse, NULL);
    if (!kept || kept->version != w->version) {
        object_release(kept);
        kept = coarse_create(worker, w);
    }
    object_release(*held);
    *held = object_retain(kept);
    object_release(atomic_exchange(&w->coarse, kept));
}

/* A last state has outliers, beside which bytes lose its other values. That would be the greatest
 * error of an int8 search, and a few blocks can afford more bits. */
static struct operand fine_weights(const struct linear *layer)
{
    struct operand weights = forward_weight(layer->weight);
    weights.format = &kernels->fine_int8;
    return weights;
}

struct estimates estimate_logits(struct worker *worker, const struct linear *layer,
                                 const struct coarse_weights *weights, struct matrix x)
{
    float *offsets = scratch(worker, x.rows, sizeof *offsets);
    struct matrix scaled = scratch_lined(worker, x.rows, x.columns);
    for (int64_t i = 0; i < x.rows; i++) {
        offsets[i] = kernels->dot(row_of(x, i), weights->means, x.columns);
        for (int64_t k = 0; k < x.columns; k++)
            row_of(scaled, i)[k] = row_of(x, i)[k] * weights->deviations[k];
    }
    struct estimates self = {layer, scratch_lined(worker, x.rows, layer->weight->rows), offsets,
                             prepare_rows(worker, plain(x), fine_weights(layer))};
    gemm(worker, self.logits, plain(scaled), weights->operand, bias_from(layer, 0), NULL);
    return self;
}

void fetch_block(const struct estimates *self, int64_t block)
{
    struct operand b = operand_slice_panels(forward_weight(self->layer->weight), block, block + 1);
    for (int64_t i = 0; i < b.panel_stride; i += LINE_FLOATS)
        __builtin_prefetch(b.panels + i, 0, 2);
}

void refine_block(const struct estimates *self, int64_t row, int64_t block)
{
    struct operand b = operand_slice_panels(fine_weights(self->layer), block, block + 1);
    int64_t first = block * refined_together();
    struct matrix c = slice_columns(slice_rows(self->logits, row, 1), first, operand_columns(b));
    narrow_product(c, slice_rows(self->prepared, row, 1), b, bias_from(self->layer, first));
    kernels->scale_shift(c.data, 1, -self->offsets[row], c.columns);
}
