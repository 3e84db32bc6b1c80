#include "io/rows.h"

#include "io/checksum.h"

static attn_status read_blocks(const attn_file *file, struct stored *tensor,
                               struct parameter *parameter, float *buffer)
{
    struct matrix block;
    uint32_t crc = 0;
    int64_t row_bytes = parameter->columns * (int64_t)sizeof(float);
    for (int64_t first = 0; first < parameter->rows; first += block.rows) {
        block = parameter_block(parameter, first, buffer);
        TRY(file_read_at(file, tensor->offset + first * row_bytes, block.rows * row_bytes, buffer));
        crc = checksum_add(crc, buffer, block.rows * row_bytes);
        parameter_write(parameter, first, block);
    }
    parameter->version++;
    tensor->crc = crc;
    tensor->is_summed = true;
    return ATTN_OK;
}

attn_status read_rows(const attn_file *file, struct stored *tensor, struct parameter *parameter)
{
    float *buffer = heap_allocate(block_floats(parameter), sizeof *buffer);
    attn_status status =
        buffer ? read_blocks(file, tensor, parameter, buffer) : OUT_OF_MEMORY("a block of rows");
    heap_free(buffer);
    return status;
}
