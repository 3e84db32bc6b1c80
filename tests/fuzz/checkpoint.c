/* Loads the input as a checkpoint, past its checksum, and trains on. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A checkpoint loads only from a path; this one never reaches a disk. */
    int descriptor = memfd_create("checkpoint", 0);
    char *sealed = sealed_copy(data, size);
    PROMISE(descriptor >= 0 && write(descriptor, sealed, size) == (ssize_t)size);
    free(sealed);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);

    attn_model *model = NULL;
    attn_trainer *trainer = NULL;
    if (has_loaded(attn_trainer_load(path, &model, &trainer)))
        exercise(model, trainer);
    attn_trainer_free(trainer);
    attn_model_free(model);
    (void)close(descriptor);
    return 0;
}
