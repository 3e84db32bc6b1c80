/* Lays the input out as a pretrained folder, loads it, and runs it. The input is config.json,
 * generation_config.json and the shards' index, each ended by a zero byte and left out if empty,
 * and then the weights. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/target.h"

enum {
    FILES = 4
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *names[FILES] = {"config.json", "generation_config.json",
                                "model.safetensors.index.json", "model.safetensors"};
    char folder[256];
    char paths[FILES][512];
    (void)snprintf(folder, sizeof folder, "%s/attn-fuzz-XXXXXX",
                   getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    PROMISE(mkdtemp(folder));
    int32_t precision = (int32_t)(size % 3);
    for (int i = 0; i < FILES; i++) {
        bool is_weights = i == FILES - 1;
        size_t length = is_weights ? size : strnlen((const char *)data, size);
        (void)snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
        if (length > 0) {
            char *bytes = is_weights ? sealed_copy(data, length) : NULL;
            FILE *file = fopen(paths[i], "wb");
            PROMISE(file && fwrite(bytes ? bytes : (const char *)data, 1, length, file) == length &&
                    fclose(file) == 0);
            free(bytes);
        }
        names[FILES - 1] = i == 2 && length > 0 ? "shard" : names[FILES - 1];
        length += length < size;
        data += length;
        size -= length;
    }

    attn_model *model = NULL;
    attn_status status = attn_model_load_as(folder, precision, &model);
    if (status != ATTN_IO_ERROR && has_loaded(status))
        exercise(model, NULL);
    PROMISE(status == ATTN_OK || strstr(attn_last_error(), folder));
    attn_model_free(model);
    for (int i = 0; i < FILES; i++)
        (void)unlink(paths[i]);
    PROMISE(rmdir(folder) == 0);
    return 0;
}
