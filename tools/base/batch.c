#include "base/batch.h"

int32_t *rows_add(struct rows *rows, size_t length)
{
    ids_push(&rows->lengths, (int32_t)length);
    return ids_extend(&rows->joined, length);
}

const attn_tensor *rows_view(struct rows *rows)
{
    int64_t count = (int64_t)rows->lengths.count;
    int64_t longest = 1;
    for (int64_t row = 0; row < count; row++)
        longest = greater(longest, rows->lengths.at[row]);
    rows->padded.count = 0;
    int32_t *padded = ids_extend(&rows->padded, (size_t)(count * longest));
    const int32_t *id = rows->joined.at;
    for (int64_t row = 0; row < count; row++)
        for (int64_t i = 0; i < longest; i++)
            padded[row * longest + i] = i < rows->lengths.at[row] ? *id++ : -1;
    attn_tensor_1d(&rows->lengths_view, ATTN_INT32, rows->lengths.at, count);
    return attn_tensor_2d(&rows->padded_view, ATTN_INT32, padded, count, longest);
}

const attn_batch *batch_view(struct batch *batch)
{
    batch->view = (attn_batch){
        .size = sizeof batch->view,
        .source = rows_view(&batch->sides[SOURCE]),
        .source_lengths = &batch->sides[SOURCE].lengths_view,
    };
    if (batch->sides[TARGET].lengths.count) {
        batch->view.target = rows_view(&batch->sides[TARGET]);
        batch->view.target_lengths = &batch->sides[TARGET].lengths_view;
    }
    return &batch->view;
}

void batch_clear(struct batch *batch)
{
    for (int side = 0; side < SIDES; side++)
        batch->sides[side].joined.count = batch->sides[side].lengths.count = 0;
}

void batch_free(struct batch *batch)
{
    for (int side = 0; side < SIDES; side++) {
        ids_free(&batch->sides[side].joined);
        ids_free(&batch->sides[side].lengths);
        ids_free(&batch->sides[side].padded);
    }
}
