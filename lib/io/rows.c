#include "io/rows.h"

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "io/byte_order.h"
#include "io/checksum.h"

/* Whether any word has all the bits of `mask`: of a number's exponent, in NaN and the infinities.
 */
static bool any_has_bits(const float *words, int64_t count, uint32_t mask)
{
    uint32_t four __attribute__((vector_size(16))) = {0};
    int32_t found __attribute__((vector_size(16))) = {0};
    for (; count >= 4; count -= 4, words += 4) {
        memcpy(&four, words, sizeof four);
        found |= (four & mask) == mask;
    }
    memcpy(&four, words, (size_t)count * sizeof *words);
    found |= (four & mask) == mask;
    return found[0] | found[1] | found[2] | found[3];
}

/* `words` are floats, or pairs of bfloat16. */
static attn_status check_finite(const struct stored *tensor, struct matrix words, bool are_pairs)
{
    const uint32_t exponent = 0x7f800000;
    for (int64_t i = 0; i < words.rows; i++) {
        REQUIRE_SOUND(
            !any_has_bits(row_of(words, i), words.columns, exponent) &&
                !(are_pairs && any_has_bits(row_of(words, i), words.columns, exponent >> 16)),
            "tensor '%.200s' has a weight that is NaN or infinite", tensor->name);
    }
    return ATTN_OK;
}

/* Reads the tensor's next `count` elements. */
static attn_status read_raw(struct rows_source source, struct cursor *cursor, int64_t count,
                            void *to)
{
    size_t width = type_size(source.tensor->view.type);
    int64_t size = count * (int64_t)width;
    TRY(cursor_read(cursor, size, to));
    if (source.sums)
        source.tensor->crc = checksum_add(source.tensor->crc, to, size);
    reorder_bytes(to, size, width);
    return ATTN_OK;
}

static const struct weight_format *format_of_type(int32_t type)
{
    for (int i = 0; i < PRECISIONS; i++) {
        if (kernels->formats[i].type == type)
            return &kernels->formats[i];
    }
    return NULL;
}

static void widen(int32_t type, const void *raw, int64_t count, float *to)
{
    attn_tensor stored = tensor_packed(type, raw, 1, &count);
    attn_tensor floats = tensor_packed(ATTN_FLOAT32, to, 1, &count);
    tensor_copy(&floats, &stored);
}

/* Fills `block` with the next rows: as floats, or unless it `decodes` as words of their own format.
 */
static attn_status read_block(struct rows_source source, struct cursor *cursor, struct matrix block,
                              const float *scales, bool decodes, char *raw)
{
    int32_t type = source.tensor->view.type;
    int64_t count = block.rows * block.columns;
    if (type == ATTN_FLOAT32)
        return read_raw(source, cursor, count, block.data);
    TRY(read_raw(source, cursor, count, raw));
    const struct weight_format *format = format_of_type(type);
    if (!format) {
        widen(type, raw, count, block.data);
        return ATTN_OK;
    }
    size_t row_bytes = (size_t)block.columns * type_size(type);
    for (int64_t i = 0; i < block.rows; i++, raw += row_bytes) {
        if (decodes) {
            format->decode(row_of(block, i), raw, block.columns, scales ? scales[i] : 1);
        } else {
            row_of(block, i)[words_in(format, block.columns) - 1] = 0;
            memcpy(row_of(block, i), raw, row_bytes);
        }
    }
    return ATTN_OK;
}

static attn_status finish_floats(struct rows_source source, int64_t first, struct matrix block)
{
    if (source.edit.apply)
        source.edit.apply(source.edit.job, first, block);
    return check_finite(source.tensor, block, false);
}

/* Rows that are already in the parameter's format, with their scales if it has them. */
static attn_status keep_words(const struct stored *tensor, struct matrix block, const float *scales,
                              struct parameter *parameter, int64_t first)
{
    struct matrix words = slice_columns(block, 0, words_in(parameter->format, block.columns));
    parameter_write_words(parameter, first, words);
    if (!scales)
        return check_finite(tensor, words, tensor->view.type == ATTN_BFLOAT16);
    floats_copy(scale_of(parameter, first), scales, block.rows);
    return check_finite(tensor, matrix_of(scale_of(parameter, first), 1, block.rows), false);
}

static attn_status read_blocks(struct rows_source source, struct cursor *cursor,
                               struct parameter *parameter, float *buffer, char *raw)
{
    int32_t type = source.tensor->view.type;
    cursor->done = source.skipped * parameter->columns * (int64_t)type_size(type);
    struct matrix block;
    if (parameter->spec.rank == 1) {
        int64_t count = parameter->columns / source.parts;
        block = matrix_of(parameter->words + source.part * count, 1, count);
        TRY(read_block(source, cursor, block, NULL, true, raw));
        return finish_floats(source, 0, block);
    }
    bool converts = type != parameter->format->type || source.edit.apply;
    int64_t rows = parameter->rows / source.parts;
    int64_t start = source.part * rows;
    for (int64_t first = start; first < start + rows; first += block.rows) {
        block = parameter_block(parameter, first, buffer);
        block.rows = lesser(block.rows, start + rows - first);
        const float *scales = source.scales ? source.scales + first : NULL;
        TRY(read_block(source, cursor, block, scales, converts, raw));
        TRY(converts ? finish_floats(source, source.skipped + first - start, block)
                     : keep_words(source.tensor, block, scales, parameter, first));
        if (converts)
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
    struct cursor cursor = {source.file, source.tensor, 0, NULL};
    attn_status status = read_blocks(source, &cursor, parameter, buffer, (char *)(buffer + floats));
    cursor_close(&cursor);
    heap_free(buffer);
    source.tensor->is_summed = source.sums && status == ATTN_OK;
    parameter->version++;
    return status;
}

attn_status read_floats(const attn_file *file, const struct stored *tensor, float **floats)
{
    int64_t count = elements_of(&tensor->view);
    *floats = heap_allocate(count, sizeof **floats);
    void *raw = heap_allocate(tensor->size, 1);
    attn_status status =
        raw && *floats ? file_read_tensor(file, tensor, raw) : OUT_OF_MEMORY("a tensor");
    if (status == ATTN_OK)
        widen(tensor->view.type, raw, count, *floats);
    heap_free(raw);
    TRY(status);
    return check_finite(tensor, matrix_of(*floats, 1, count), false);
}
