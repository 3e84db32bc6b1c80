#include "model/import/low_rank.h"

#include <math.h>

static void merge(const void *job, int64_t first, struct matrix block)
{
    const struct low_rank *self = job;
    int64_t rank = self->b ? self->b->view.shape[1] : 1;
    for (int64_t i = 0; i < block.rows; i++) {
        float *row = row_of(block, i);
        for (int64_t k = 0; k < rank; k++) {
            float factor = self->left ? self->left[(first + i) * rank + k] : 1;
            kernels->add_scaled(row, self->right + k * block.columns, self->scale * factor,
                                block.columns);
        }
        if (!self->lengths)
            continue;
        float stretch = self->lengths[first + i] / sqrtf(kernels->dot(row, row, block.columns));
        for (int64_t j = 0; j < block.columns; j++)
            row[j] *= stretch;
    }
}

static attn_status read_factor(const struct low_rank *self, const struct stored *tensor,
                               float **floats)
{
    if (!tensor)
        return ATTN_OK;
    struct stored laid = *tensor;
    for (int axis = 0; self->is_transposed && axis < 2; axis++) {
        laid.view.shape[axis] = tensor->view.shape[1 - axis];
        laid.view.strides[axis] = tensor->view.strides[1 - axis];
    }
    return blame(self->file->path, read_floats(self->file, &laid, floats));
}

attn_status low_rank_read(struct low_rank *self, struct rows_edit *edit)
{
    if (self->a)
        *edit = (struct rows_edit){merge, self};
    TRY(read_factor(self, self->is_transposed ? self->a : self->b, &self->left));
    TRY(read_factor(self, self->is_transposed ? self->b : self->a, &self->right));
    return read_factor(self, self->magnitudes, &self->lengths);
}

void low_rank_free(struct low_rank *self)
{
    heap_free(self->left);
    heap_free(self->right);
    heap_free(self->lengths);
}
