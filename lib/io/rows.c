#include "io/rows.h"

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "io/checksum.h"

/* Reads the tensor's next `count` elements, from `*offset`, as floats. */
static attn_status read_floats(struct rows_source source, int64_t *offset, int64_t count, float *to,
                               void *raw)
{
    struct stored *tensor = source.tensor;
    int32_t type = tensor->view.type;
    int64_t size = count * (int64_t)type_size(type);
    void *bytes = type == ATTN_FLOAT32 ? to : raw;
    TRY(file_read_at(source.file, *offset, size, bytes));
    *offset += size;
    if (source.sums)
        tensor->crc = checksum_add(tensor->crc, bytes, size);
    attn_tensor stored = tensor_packed(type, bytes, 1, &count);
    attn_tensor floats = tensor_packed(ATTN_FLOAT32, to, 1, &count);
    if (bytes != to)
        tensor_copy(&floats, &stored);
    return ATTN_OK;
}

static attn_status read_blocks(struct rows_source source, struct parameter *parameter,
                               float *buffer, void *raw)
{
    const struct stored *tensor = source.tensor;
    int64_t offset = tensor->offset +
                     source.skipped * parameter->columns * (int64_t)type_size(tensor->view.type);
    if (parameter->spec.rank == 1) {
        int64_t count = parameter->columns / source.parts;
        return read_floats(source, &offset, count, parameter->words + source.part * count, raw);
    }
    int64_t rows = parameter->rows / source.parts;
    int64_t end = (source.part + 1) * rows;
    struct matrix block;
    for (int64_t first = end - rows; first < end; first += block.rows) {
        block = parameter_block(parameter, first, buffer);
        block.rows = lesser(block.rows, end - first);
        TRY(read_floats(source, &offset, block.rows * block.columns, buffer, raw));
        parameter_write(parameter, first, block);
    }
    return ATTN_OK;
}

attn_status read_rows(struct rows_source source, struct parameter *parameter)
{
    int64_t floats = round_up(block_floats(parameter), LINE_FLOATS);
    float *buffer = heap_allocate(floats, sizeof(float) + sizeof(double));
    if (!buffer)
        return OUT_OF_MEMORY("a block of rows");
    attn_status status = read_blocks(source, parameter, buffer, buffer + floats);
    heap_free(buffer);
    source.tensor->is_summed = source.sums && status == ATTN_OK;
    parameter->version++;
    return status;
}
