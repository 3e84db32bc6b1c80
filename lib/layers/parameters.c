#include "layers/parameters.h"

#include <stdio.h>

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "kernels/gemm.h"
#include "kernels/kernels.h"

static int64_t plus(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static void add_entry(attn_parameters *table, const char *prefix, const char *name,
                      size_t inner_prefix, struct parameter *parameter)
{
    if (table->count == table->capacity) {
        struct entry *entries = heap_allocate(2 * table->capacity + 8, sizeof *entries);
        if (!entries) {
            table->incomplete = true;
            return;
        }
        for (int32_t i = 0; i < table->count; i++)
            entries[i] = table->entries[i];
        heap_free(table->entries);
        table->entries = entries;
        table->capacity = 2 * table->capacity + 8;
    }
    struct entry *entry = &table->entries[table->count++];
    (void)snprintf(entry->name, sizeof entry->name, "%s%s", prefix, name);
    entry->prefix_length = strlen(prefix) + inner_prefix;
    entry->parameter = object_retain(parameter);
    entry->offset = table->elements;
    table->elements = plus(table->elements, times(parameter->value.rows, parameter->value.columns));
}

static void destroy_parameter(void *self)
{
    object_release(((struct parameter *)self)->storage);
}

struct parameter *parameter_add(attn_parameters *table, const char *prefix, const char *name,
                                struct parameter_spec spec)
{
    struct parameter *parameter = object_create(sizeof *parameter, destroy_parameter);
    table->incomplete |= !parameter;
    if (!parameter)
        return NULL;
    parameter->spec = spec;
    parameter->value =
        spec.rank == 1
            ? matrix_of(NULL, 1, spec.shape[0])
            : matrix_of(NULL, spec.shape[0], spec.shape[1] * (spec.rank == 3 ? spec.shape[2] : 1));
    add_entry(table, prefix, name, 0, parameter);
    object_release(parameter);
    return table->incomplete ? NULL : parameter;
}

void parameters_include(attn_parameters *table, const char *prefix, const attn_parameters *other)
{
    table->incomplete |= other->incomplete;
    for (int32_t i = 0; i < other->count; i++) {
        const struct entry *entry = &other->entries[i];
        add_entry(table, prefix, entry->name, entry->prefix_length, entry->parameter);
    }
}

static int64_t value_floats(const struct parameter *p)
{
    return times(p->value.rows, round_up(p->value.columns, LINE_FLOATS));
}

static int64_t panel_floats(const struct parameter *p)
{
    if (!p->spec.packed)
        return 0;
    return plus(packed_size(p->value.columns, p->spec.split),
                packed_size(p->value.columns, p->value.rows - p->spec.split));
}

attn_status parameters_allocate(attn_parameters *table)
{
    int64_t values = 0;
    int64_t panels = 0;
    for (int32_t i = 0; i < table->count; i++) {
        const struct parameter *p = table->entries[i].parameter;
        values = plus(values, p->storage ? 0 : value_floats(p));
        panels = plus(panels, p->storage ? 0 : panel_floats(p));
    }
    int64_t bytes = times(plus(plus(values, panels), LINE_FLOATS), sizeof(float));
    char *storage =
        table->incomplete || bytes > PTRDIFF_MAX / 2 ? NULL : object_create((size_t)bytes, NULL);
    if (!storage)
        return FAIL(ATTN_OUT_OF_MEMORY, "out of memory for %.3g parameters",
                    (double)table->elements);
    /* The panels, which inference reads, come first: a block's start gets the huge pages. */
    float *panel = (float *)(storage + CACHE_LINE);
    float *value = panel + panels;
    for (int32_t i = 0; i < table->count; i++) {
        struct parameter *p = table->entries[i].parameter;
        if (p->storage)
            continue;
        p->storage = object_retain(storage);
        p->value.data = value;
        p->panels = p->spec.packed ? panel : NULL;
        value += value_floats(p);
        panel += panel_floats(p);
    }
    object_release(storage);
    return ATTN_OK;
}

void parameters_destroy(attn_parameters *table)
{
    for (int32_t i = 0; i < table->count; i++)
        object_release(table->entries[i].parameter);
    heap_free(table->entries);
}

uint64_t parameters_version(const attn_parameters *table)
{
    uint64_t version = 0;
    for (int32_t i = 0; i < table->count; i++)
        version += table->entries[i].parameter->version;
    return version;
}

const struct entry *parameters_find(const attn_parameters *table, const char *name)
{
    for (int32_t i = 0; i < table->count; i++) {
        if (strcmp(table->entries[i].name, name) == 0)
            return &table->entries[i];
    }
    set_message("name: there is no parameter \"%s\"", name);
    return NULL;
}

attn_tensor parameter_view(const struct parameter *parameter, const float *data)
{
    return tensor_packed(ATTN_FLOAT32, data, parameter->spec.rank, parameter->spec.shape);
}

float *parameter_panels(const struct parameter *parameter, int64_t first_row)
{
    return parameter->panels + packed_size(parameter->value.columns, first_row);
}

void parameter_pack_rows(struct parameter *parameter, int64_t first, int64_t count)
{
    if (!parameter->panels || count == 0)
        return;
    int64_t block = first < parameter->spec.split ? 0 : parameter->spec.split;
    kernels->pack_transposed(parameter_panels(parameter, block) +
                                 (first - block) * parameter->value.columns,
                             slice_rows(parameter->value, first, count));
}

void parameter_changed(struct parameter *parameter)
{
    int64_t split = parameter->spec.split;
    parameter_pack_rows(parameter, 0, split);
    parameter_pack_rows(parameter, split, parameter->value.rows - split);
    parameter->version++;
}

attn_status layer_complete(attn_parameters *table)
{
    attn_status status = parameters_allocate(table);
    if (status != ATTN_OK)
        object_release(table->owner);
    return status;
}
