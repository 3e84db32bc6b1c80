/* A user's program, in C and C++ alike. It reaches the kernels, the BLAS, Jansson and zlib. */
#include <attn/attn.h>
#include <stdio.h>
#include <string.h>

/* The library has a function of this name too, which a static link must not see. */
int gemm(void)
{
    return 0;
}

int main(void)
{
    float query[] = {1, 1}, keys[] = {1, 0, 0, 1}, values[] = {2, 6}, output = 0;
    attn_tensor q, k, v, o;
    attn_attention_args args;
    memset(&args, 0, sizeof args);
    args.size = sizeof args;
    args.queries = attn_tensor_2d(&q, ATTN_FLOAT32, query, 1, 2);
    args.keys = attn_tensor_2d(&k, ATTN_FLOAT32, keys, 2, 2);
    args.values = attn_tensor_2d(&v, ATTN_FLOAT32, values, 2, 1);
    args.output = attn_tensor_2d(&o, ATTN_FLOAT32, &output, 1, 1);

    attn_context *context = NULL;
    attn_attention *attention = NULL;
    attn_model *model = NULL;
    if (attn_check_version(ATTN_VERSION_MAJOR, ATTN_VERSION_MINOR) ||
        attn_context_create(NULL, &context) || attn_attention_create(NULL, &attention) ||
        attn_attention_forward(context, attention, &args) ||
        attn_model_load_memory("no model", 8, &model) != ATTN_BAD_FILE) {
        fprintf(stderr, "%s\n", attn_last_error());
        return 1;
    }
    attn_attention_free(attention);
    attn_context_free(context);
    printf("%.3f\n", output); /* Equal scores give the mean of the values. */
    return output > 3.9999 && output < 4.0001 ? gemm() : 1;
}
