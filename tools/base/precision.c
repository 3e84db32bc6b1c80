#include "base/precision.h"

const char *const precision_names[] = {"float32", "bfloat16", "int8", NULL};

attn_model *load_model(const char *path, int32_t precision)
{
    return load_adapted(path, NULL, precision);
}

attn_model *load_adapted(const char *path, const char *adapter, int32_t precision)
{
    const attn_load_args args = {.size = sizeof args,
                                 .precision = precision == OWN_PRECISION ? NULL : &precision,
                                 .adapter = adapter};
    attn_model *model = NULL;
    check(attn_model_load_with(path, &args, &model));
    return model;
}
