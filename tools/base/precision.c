#include "base/precision.h"

const char *const precision_names[] = {"float32", "bfloat16", "int8", NULL};

attn_model *load_model(const char *path, int32_t precision)
{
    attn_model *model = NULL;
    check(precision == OWN_PRECISION ? attn_model_load(path, &model)
                                     : attn_model_load_as(path, precision, &model));
    return model;
}
