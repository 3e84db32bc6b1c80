/* A table's precision, and changing it. */
#include "kernels/rounding.h"
#include "parameters/table.h"

attn_status check_precision(int32_t precision)
{
    REQUIRE(precision >= 0 && precision < PRECISIONS, "precision: %d is not an attn_precision",
            precision);
    return ATTN_OK;
}

int32_t attn_parameters_precision(const attn_parameters *parameters)
{
    const struct weight_format *narrowest = FLOAT32_FORMAT;
    for (int32_t i = 0; i < attn_parameters_count(parameters); i++) {
        const struct weight_format *format = parameters->entries[i].parameter->format;
        narrowest = format->group_bits > narrowest->group_bits ? format : narrowest;
    }
    return (int32_t)(narrowest - kernels->formats);
}

void parameters_choose(attn_parameters *table, enum attn_precision precision)
{
    for (int32_t i = 0; i < table->count; i++) {
        struct parameter *parameter = table->entries[i].parameter;
        if (can_narrow(parameter))
            parameter->format = &kernels->formats[precision];
    }
}

const struct rounding *parameters_round(struct worker *worker, const attn_parameters *table)
{
    struct rounding *rounding = scratch(worker, 1, sizeof *rounding);
    *rounding = (struct rounding){scratch(worker, table->count, sizeof *rounding->weights), 0};
    for (int32_t i = 0; i < table->count; i++) {
        const struct parameter *p = table->entries[i].parameter;
        if (p->spec.packed)
            rounding->weights[rounding->count++] = (struct rounded_weights){
                p->words, padded_rows(p) / kernels->panel, p->columns, NULL};
    }
    round_weights(worker, rounding);
    return rounding;
}

/* Every parameter moves to a new block, so that the old one can go. */
static attn_status move(attn_parameters *table, enum attn_precision precision,
                        struct parameter *before, float *buffer)
{
    for (int32_t i = 0; i < table->count; i++) {
        before[i] = *table->entries[i].parameter;
        table->entries[i].parameter->storage = NULL;
    }
    parameters_choose(table, precision);
    attn_status status = parameters_allocate(table);
    for (int32_t i = 0; i < table->count; i++) {
        struct parameter *parameter = table->entries[i].parameter;
        if (status != ATTN_OK) {
            parameter->format = before[i].format;
            parameter->storage = before[i].storage;
            continue;
        }
        parameter_copy(parameter, &before[i], buffer);
        object_release(before[i].storage);
        parameter->version++;
    }
    return status;
}

attn_status attn_parameters_convert(attn_parameters *parameters, int32_t precision)
{
    REQUIRE_SET(parameters);
    TRY(check_precision(precision));
    bool differs = false;
    for (int32_t i = 0; i < parameters->count; i++) {
        const struct parameter *parameter = parameters->entries[i].parameter;
        differs |= can_narrow(parameter) && parameter->format != &kernels->formats[precision];
    }
    if (!differs)
        return ATTN_OK;
    struct parameter *before = heap_allocate(parameters->count, sizeof *before);
    float *buffer = heap_allocate(largest_block(parameters), sizeof *buffer);
    attn_status status = before && buffer ? move(parameters, precision, before, buffer)
                                          : OUT_OF_MEMORY("the conversion");
    heap_free(before);
    heap_free(buffer);
    return status;
}
