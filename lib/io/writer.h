/* Writing a safetensors file. The same contents give the same bytes, in whatever order they come.
 */
#ifndef ATTN_IO_WRITER_H
#define ATTN_IO_WRITER_H

#include <jansson.h>

#include "parameters/table.h"

struct outgoing;

/* All zero is an empty file. Adding to one cannot fail until writer_save(). */
struct writer {
    json_t *metadata;
    struct outgoing *tensors;
    int64_t count, capacity;
    bool incomplete; /* Something could not be allocated. */
};

/* Adding CHECKSUM_KEY, as BLANK_CHECKSUM, has the checksum filled in. */
void writer_add_metadata(struct writer *writer, const char *prefix, const char *key,
                         const char *value);

/* Metadata that is not terminated. */
void writer_add_text(struct writer *writer, const char *name, const char *text, size_t size);

/* The view is packed, and its data must last until writer_save(). */
void writer_add_tensor(struct writer *writer, const char *prefix, const char *name,
                       attn_tensor view);

/* Adds a float32 tensor for each parameter: its value, or if `values` is not NULL its part of
 * those. */
void writer_add_table(struct writer *writer, const char *prefix, const attn_parameters *table,
                      const float *values);

/* Adds some of a matrix's rows in float32, after `blank` rows of zeros. */
void writer_add_rows(struct writer *writer, const char *name, const struct parameter *parameter,
                     int64_t first, int64_t count, int64_t blank);

/* Adds each parameter in its own format, with its scales. */
void writer_add_weights(struct writer *writer, const attn_parameters *table);

/* Writes the file atomically, and frees what the writer holds. */
attn_status writer_save(struct writer *writer, const char *path);

/* A prefix and a name, joined. */
struct full_name {
    char text[2 * MAX_NAME];
};
struct full_name full_name(const char *prefix, const char *name);

#endif
