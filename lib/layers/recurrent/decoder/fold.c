/* A context is a weighted sum of values, and only products read it: W c = sum a_j (W v_j). Under a
 * beam there are more contexts than values, so it is cheaper to multiply the values, once. */
#include "layers/recurrent/decoder/decoder.h"

static const struct linear *context_reader(const attn_decoder *decoder)
{
    return decoder->options.wiring == ATTN_WIRING_CONDITIONAL ? &decoder->second_cell.input
                                                              : &decoder->cells->input;
}

bool decoder_can_fold(const attn_decoder *decoder)
{
    return decoder->attention && decoder->attention->options.heads == 1 &&
           !decoder->attention->output.weight && decoder->options.wiring != ATTN_WIRING_LUONG &&
           decoder->readout.weight && decoder->options.readout_inputs & ATTN_READ_CONTEXT;
}

struct matrix decoder_fold(struct worker *worker, const attn_decoder *decoder, struct matrix values)
{
    struct operand gates = forward_weight(context_reader(decoder)->weight);
    struct operand units = forward_weight(decoder->readout.weight);
    int64_t width = values.columns;
    int64_t split = operand_columns(gates);
    struct matrix folded = scratch_matrix(worker, values.rows, split + operand_columns(units));
    gemm(worker, slice_columns(folded, 0, split), plain(values),
         operand_slice_rows(gates, decoder->fed_dim ? decoder->fed_column : 0, width), NO_MATRIX,
         NULL);
    gemm(worker, slice_columns(folded, split, operand_columns(units)), plain(values),
         operand_slice_rows(units, operand_rows(units) - width, width), NO_MATRIX, NULL);
    return folded;
}

struct matrix folded_gates(const attn_decoder *decoder, struct matrix shares)
{
    return slice_columns(shares, 0, decoder->cells->gate_width);
}

struct matrix folded_units(const attn_decoder *decoder, struct matrix shares)
{
    int64_t split = decoder->cells->gate_width;
    return slice_columns(shares, split, shares.columns - split);
}
