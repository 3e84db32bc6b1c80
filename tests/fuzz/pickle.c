/* Reads the input as a pytorch_model.bin, and then each of its tensors. */
#include <stdlib.h>

#include "fuzz/target.h"
#include "io/torch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    attn_file *file = NULL;
    if (!has_loaded(file_borrow(data, size, torch_parse, &file)))
        return 0;
    for (int32_t i = 0; i < file->count; i++) {
        const struct stored *tensor = &file->tensors[i];
        PROMISE(file_find(file, tensor->name) == tensor);
        PROMISE(tensor->offset >= 0 && tensor->offset <= file->size && tensor->size <= file->size);
        void *elements = malloc((size_t)tensor->size + 1);
        PROMISE(elements && file_read_tensor(file, tensor, elements) == ATTN_OK);
        free(elements);
    }
    attn_file_free(file);
    return 0;
}
