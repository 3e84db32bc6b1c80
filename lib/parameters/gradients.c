#include "parameters/gradients.h"

#include "core/tensor.h"

static void destroy(void *self)
{
    attn_gradients *gradients = self;
    heap_free(gradients->data);
    object_release(gradients->table->owner);
}

attn_status attn_gradients_create(const attn_parameters *parameters, attn_gradients **gradients)
{
    REQUIRE_SET(parameters);
    REQUIRE_SET(gradients);
    attn_gradients *self = object_create(sizeof *self, destroy);
    if (self) {
        self->table = parameters;
        object_retain(parameters->owner);
        self->data = heap_allocate(parameters->elements, sizeof(float));
    }
    if (!self || !self->data) {
        object_release(self);
        return OUT_OF_MEMORY("the gradients");
    }
    *gradients = self;
    return ATTN_OK;
}

void attn_gradients_free(attn_gradients *gradients)
{
    object_release(gradients);
}

attn_status attn_gradients_clear(attn_gradients *gradients)
{
    REQUIRE_SET(gradients);
    floats_clear(gradients->data, gradients->table->elements);
    return ATTN_OK;
}

attn_status attn_gradients_get(const attn_gradients *gradients, const char *name,
                               const attn_tensor *value)
{
    REQUIRE_SET(gradients);
    REQUIRE_SET(name);
    const struct entry *entry = parameters_find(gradients->table, name);
    if (!entry)
        return ATTN_INVALID_ARGUMENT;
    TRY(check_destination(entry->parameter, name, value));
    attn_tensor view = parameter_view(entry->parameter, gradients->data + entry->offset);
    if (!is_same_view(value, &view))
        tensor_copy(value, &view);
    return ATTN_OK;
}

attn_status attn_gradients_view(attn_gradients *gradients, attn_tensor *view)
{
    REQUIRE_SET(gradients);
    REQUIRE_SET(view);
    *view = tensor_packed(ATTN_FLOAT32, gradients->data, 1, &gradients->table->elements);
    return ATTN_OK;
}

struct matrix gradient_of(const attn_gradients *gradients, const struct parameter *parameter)
{
    for (int32_t i = 0; gradients && parameter && i < gradients->table->count; i++) {
        const struct entry *entry = &gradients->table->entries[i];
        if (entry->parameter == parameter)
            return entry_in(entry, gradients->data);
    }
    return NO_MATRIX;
}

attn_status check_gradients(const attn_gradients *gradients, const attn_parameters *table)
{
    for (int32_t i = 0; gradients && i < table->count; i++)
        REQUIRE(gradient_of(gradients, table->entries[i].parameter).data,
                "gradients: were created for another layer");
    return ATTN_OK;
}
