/* Loads the input as a model, past its checksum, and runs it. */
#include <stdlib.h>

#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *sealed = sealed_copy(data, size);
    attn_model *model = NULL;
    attn_status status = attn_model_load_memory(sealed, size, &model);
    free(sealed);
    if (has_loaded(status))
        exercise(model, NULL);
    attn_model_free(model);
    return 0;
}
