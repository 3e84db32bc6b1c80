#include "layers/audio/front_end.h"

#include "core/arithmetic.h"
#include "core/pool.h"

enum {
    TAPS = 3,
    ROW_BLOCK = 96
};

static struct linear convolution_add(attn_parameters *table, const char *prefix, int64_t channels,
                                     int64_t filters)
{
    struct parameter_spec spec = weight_spec(filters, channels * TAPS);
    spec.rank = 3;
    spec.shape[1] = channels;
    spec.shape[2] = TAPS;
    struct linear self = {.activation = ATTN_ACTIVATION_GELU};
    self.weight = parameter_add(table, prefix, "weight", spec);
    self.bias = parameter_add(table, prefix, "bias", bias_spec(filters, channels * TAPS));
    return self;
}

struct audio_front_end audio_front_end_add(attn_parameters *table, const char *first,
                                           const char *second, int64_t mel_bins, int64_t width)
{
    struct audio_front_end self;
    self.convolutions[0] = convolution_add(table, first, mel_bins, width);
    self.convolutions[1] = convolution_add(table, second, width, width);
    return self;
}

struct convolution_job {
    const struct linear *filters;
    struct matrix x, y;
};

/* A convolution is a linear layer on each row's neighbourhood, with zeros beyond the ends. */
static void convolve_block(struct worker *worker, void *context, int64_t block)
{
    const struct convolution_job *job = context;
    int64_t first = block * ROW_BLOCK;
    int64_t stride = job->x.rows / job->y.rows;
    struct matrix y = slice_rows(job->y, first, lesser(ROW_BLOCK, job->y.rows - first));
    struct matrix windows = scratch_lined(worker, y.rows, job->x.columns * TAPS);
    const float *zeros = scratch_zeros(worker, 1, job->x.columns).data;
    for (int64_t i = 0; i < y.rows; i++) {
        for (int tap = 0; tap < TAPS; tap++) {
            int64_t t = (first + i) * stride + tap - TAPS / 2;
            const float *from = t >= 0 && t < job->x.rows ? row_of(job->x, t) : zeros;
            for (int64_t channel = 0; channel < job->x.columns; channel++)
                row_of(windows, i)[channel * TAPS + tap] = from[channel];
        }
    }
    (void)linear_forward(worker, job->filters, windows, y, NULL);
}

static void convolve(struct worker *worker, const struct linear *filters, struct matrix x,
                     struct matrix y)
{
    parallel(worker, divide_up(y.rows, ROW_BLOCK), y.rows * y.columns * x.columns * TAPS,
             convolve_block, &(struct convolution_job){filters, x, y});
}

void hear(struct worker *worker, const struct audio_front_end *self, const float *samples,
          int64_t count, struct matrix x)
{
    size_t mark = scratch_mark(worker);
    struct matrix features = scratch_lined(worker, WINDOW_SAMPLES / HOP,
                                           linear_input_dim(&self->convolutions[0]) / TAPS);
    struct matrix hidden = scratch_lined(worker, features.rows, x.columns);
    log_mel(worker, samples, count, features);
    convolve(worker, &self->convolutions[0], features, hidden);
    convolve(worker, &self->convolutions[1], hidden, x);
    scratch_rewind(worker, mark);
}
