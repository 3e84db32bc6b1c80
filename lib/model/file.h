/* What model files and checkpoints share. docs/format.md defines both. */
#ifndef ATTN_MODEL_FILE_H
#define ATTN_MODEL_FILE_H

#include "io/file.h"
#include "io/writer.h"
#include "model/model.h"

/* Of the keys and tensors that make a model file a checkpoint. */
#define TRAINER_PREFIX "trainer."

/* Adds all that a model file holds. */
void model_write(struct writer *writer, const attn_model *model);

enum {
    OWN_PRECISION = -1 /* In place of an attn_precision: whichever the file has. */
};

/* Reads the model, and leaves the checksum to model_file_verdict(). Free `*model` if either fails.
 */
attn_status model_read(const attn_file *file, int32_t precision, attn_model **model);

/* Reads a tensor for each parameter into `values`, as writer_add_table() added them. */
attn_status table_read(const attn_file *file, const char *prefix, const attn_parameters *table,
                       float *values);

/* Reads a vector of bytes into memory from heap_allocate(), which is the caller's on failure too.
 */
attn_status bytes_read(const attn_file *file, struct stored *tensor, void **bytes);

/* Concludes a load that has so far given `status`. Every tensor must have been read, but for those
 * under `ignored` (or NULL). Damage explains any other complaint, so it is reported first. */
attn_status model_file_verdict(const attn_file *file, const char *ignored, attn_status status);

#endif
