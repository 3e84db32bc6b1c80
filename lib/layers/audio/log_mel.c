/* The transform of all frames is one product with a fixed matrix, and so are the mel filters. */
#include "layers/audio/log_mel.h"

#include <math.h>

#include "core/arithmetic.h"
#include "core/check.h"
#include "core/pool.h"
#include "core/tensor.h"
#include "kernels/gemm.h"

enum {
    WINDOW = 400,
    FREQUENCIES = WINDOW / 2 + 1,
    FRAME_BLOCK = 48
};

#define LEAST_POWER 1e-10F
#define DECADES 8.0F /* The range that is kept below the loudest. */

/* [WINDOW, cosines and then sines], times a periodic Hann window. */
static struct matrix windowed_transform(struct worker *worker)
{
    double cosines[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        cosines[i] = cos(2 * M_PI * i / WINDOW);
    struct matrix m = scratch_lined(worker, WINDOW, 2L * FREQUENCIES);
    for (int t = 0; t < WINDOW; t++) {
        double hann = (1 - cosines[t]) / 2;
        for (int f = 0; f < FREQUENCIES; f++) {
            row_of(m, t)[f] = (float)(hann * cosines[t * f % WINDOW]);
            row_of(m, t)[FREQUENCIES + f] = (float)(hann * cosines[(t * f + WINDOW / 4) % WINDOW]);
        }
    }
    return m;
}

/* Slaney's scale is linear up to 15 mels at 1 kHz, and then takes 27 mels for a factor of 6.4. */
static double hertz_of(double mel)
{
    return mel < 15 ? mel * 1000 / 15 : 1000 * pow(6.4, (mel - 15) / 27);
}

/* [FREQUENCIES, bins]: triangles of equal area, evenly spaced in mels. */
static struct matrix mel_filters(struct worker *worker, int64_t bins)
{
    double spacing = (15 + 27 * log(SAMPLE_RATE / 2000.0) / log(6.4)) / (double)(bins + 1);
    struct matrix m = scratch_lined(worker, FREQUENCIES, bins);
    for (int64_t bin = 0; bin < bins; bin++) {
        double low = hertz_of(spacing * (double)bin);
        double peak = hertz_of(spacing * (double)(bin + 1));
        double high = hertz_of(spacing * (double)(bin + 2));
        for (int f = 0; f < FREQUENCIES; f++) {
            double hertz = (double)f * SAMPLE_RATE / WINDOW;
            double height = fmin((hertz - low) / (peak - low), (high - hertz) / (high - peak));
            row_of(m, f)[bin] = (float)(fmax(height, 0) * 2 / (high - low));
        }
    }
    return m;
}

struct spectrum_job {
    const float *samples;
    int64_t count, length; /* Without and with the silence. */
    struct operand transform, filters;
    struct matrix features;
};

/* A frame is centred on its time, and the signal is mirrored at both ends. */
static void read_frame(const struct spectrum_job *job, int64_t frame, float *to)
{
    for (int64_t i = 0, t = frame * HOP - WINDOW / 2; i < WINDOW; i++, t++) {
        int64_t at = t < 0 ? -t : lesser(t, 2 * (job->length - 1) - t);
        to[i] = at < job->count ? job->samples[at] : 0;
    }
}

static void log_powers(struct worker *worker, void *context, int64_t block)
{
    const struct spectrum_job *job = context;
    int64_t first = block * FRAME_BLOCK;
    struct matrix mels =
        slice_rows(job->features, first, lesser(FRAME_BLOCK, job->features.rows - first));
    struct matrix frames = scratch_lined(worker, mels.rows, WINDOW);
    struct matrix spectra = scratch_lined(worker, mels.rows, 2L * FREQUENCIES);
    for (int64_t i = 0; i < mels.rows; i++)
        read_frame(job, first + i, row_of(frames, i));
    gemm_tile(worker, spectra, plain(frames), job->transform, NO_MATRIX);
    for (int64_t i = 0; i < mels.rows; i++) {
        float *z = row_of(spectra, i);
        for (int f = 0; f < FREQUENCIES; f++)
            z[f] = z[f] * z[f] + z[FREQUENCIES + f] * z[FREQUENCIES + f];
    }
    gemm_tile(worker, mels, plain(slice_columns(spectra, 0, FREQUENCIES)), job->filters, NO_MATRIX);
    for (int64_t i = 0; i < mels.rows; i++) {
        for (float *x = row_of(mels, i); x < row_of(mels, i) + mels.columns; x++)
            *x = log10f(*x > LEAST_POWER ? *x : LEAST_POWER);
    }
}

void log_mel(struct worker *worker, const float *samples, int64_t count, struct matrix features)
{
    size_t mark = scratch_mark(worker);
    int64_t heard = lesser(features.rows, divide_up(count + WINDOW / 2, HOP));
    struct spectrum_job job = {
        .samples = samples,
        .count = count,
        .length = features.rows * HOP,
        .transform = pack_operand(worker, plain(windowed_transform(worker)), NULL),
        .filters = pack_operand(worker, plain(mel_filters(worker, features.columns)), NULL),
        .features = slice_rows(features, 0, heard)};
    parallel(worker, divide_up(heard, FRAME_BLOCK), heard * WINDOW * WINDOW, log_powers, &job);
    scratch_rewind(worker, mark);

    float least = log10f(LEAST_POWER);
    for (int64_t i = 0; i < heard; i++)
        least = fmaxf(least, kernels->max(row_of(features, i), features.columns) - DECADES);
    for (int64_t i = 0; i < features.rows; i++) {
        for (float *x = row_of(features, i); x < row_of(features, i) + features.columns; x++)
            *x = ((i<heard && * x> least ? *x : least) + 4) / 4;
    }
}

attn_status check_samples(const attn_tensor *samples, const char *name, const attn_tensor *lengths)
{
    int64_t step = samples->strides[samples->rank - 1];
    for (int64_t row = 0; row < rows_of(samples); row++) {
        int64_t count = lengths ? integer_at(lengths, row) : width_of(samples);
        for (int64_t i = 0; i < count; i++)
            REQUIRE(isfinite(((const float *)samples->data)[row * samples->strides[0] + i * step]),
                    "%s: sample %lld is not finite", name, (long long)i);
    }
    return ATTN_OK;
}
