/* Opens the input as a safetensors file, reads every tensor, and loads a layer from it. */
#include <stdlib.h>

#include "fuzz/target.h"

static void read_tensor(const attn_file *file, const char *name, size_t file_size)
{
    attn_tensor view;
    attn_status status = attn_file_describe(file, name, &view);
    PROMISE(status == ATTN_OK || status == ATTN_UNSUPPORTED);
    if (status != ATTN_OK)
        return;
    uint64_t elements = 1;
    for (int axis = 0; axis < view.rank; axis++)
        elements *= (uint64_t)view.shape[axis];
    PROMISE(elements <= file_size);
    view.data = malloc((size_t)elements * sizeof(double) + 1);
    PROMISE(attn_file_read(file, name, &view) == ATTN_OK);
    bool is_real = view.type == ATTN_FLOAT16 || view.type == ATTN_BFLOAT16 ||
                   view.type == ATTN_FLOAT32 || view.type == ATTN_FLOAT64;
    view.type = ATTN_FLOAT32;
    PROMISE((attn_file_read(file, name, &view) == ATTN_OK) == is_real);
    free(view.data);
}

static void load_cell(const attn_file *file)
{
    attn_cell_options options;
    PROMISE(attn_cell_options_init(&options, sizeof options) == ATTN_OK);
    options.kind = ATTN_CELL_RNN;
    options.input_dim = options.hidden_dim = 1;
    attn_cell *cell = NULL;
    PROMISE(attn_cell_create(&options, &cell) == ATTN_OK);
    for (uint32_t flags = 0; flags <= (ATTN_ALLOW_MISSING | ATTN_ALLOW_EXTRA); flags++) {
        attn_status status = attn_parameters_load(attn_cell_parameters(cell), file, "a.", flags);
        PROMISE(status == ATTN_OK || status == ATTN_INVALID_ARGUMENT || status == ATTN_UNSUPPORTED);
    }
    attn_cell_free(cell);
}

static void try_file(const void *bytes, size_t size)
{
    attn_file *file = NULL;
    if (!has_loaded(attn_file_open_memory(bytes, size, &file)))
        return;
    for (int32_t i = 0; i < attn_file_count(file); i++)
        read_tensor(file, attn_file_name(file, i), size);
    size_t length;
    const char *text = attn_file_metadata(file, "format", &length);
    PROMISE(text ? text[length] == 0 : length == 0);
    load_cell(file);
    attn_file_free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_file(data, size);
    char *sealed = sealed_copy(data, size);
    try_file(sealed, size);
    free(sealed);
    return 0;
}
