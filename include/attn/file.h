/** @file
 * Anyone's safetensors file, as a source of parameters.
 */
#ifndef ATTN_FILE_H
#define ATTN_FILE_H

#include <attn/parameters.h>

ATTN_BEGIN_DECLS

/** Opens a safetensors file and checks its header against its size. Tensors are read on demand.
 * @since 1.0 */
ATTN_API attn_status attn_file_open(const char *path, attn_file **file);

/** Opens a safetensors file held in memory. The bytes are copied. @since 1.0 */
ATTN_API attn_status attn_file_open_memory(const void *bytes, size_t size, attn_file **file);

/** Closes the file. @since 1.0 */
ATTN_API void attn_file_free(attn_file *file);

/** The number of tensors in the file. @since 1.0 */
ATTN_API int32_t attn_file_count(const attn_file *file);

/** The name of the tensor at `index`, or NULL if there is none. @since 1.0 */
ATTN_API const char *attn_file_name(const attn_file *file, int32_t index);

/** The metadata under `key`, or NULL if there is none. It is UTF-8, terminated, and lasts as long
 * as the file. It may hold NUL characters too, so `size`, unless NULL, gets its length in bytes.
 * @since 1.0 */
ATTN_API const char *attn_file_metadata(const attn_file *file, const char *key, size_t *size);

/** Describes a packed array of the tensor's stored type and shape in `view`, with NULL data. A
 * type or rank that attn_tensor cannot express is ATTN_UNSUPPORTED. @since 1.0 */
ATTN_API attn_status attn_file_describe(const attn_file *file, const char *name, attn_tensor *view);

/** Copies a tensor into `value`, an array of its shape. The array has the stored type, or is
 * float32 if that type is any floating-point one. @since 1.0 */
ATTN_API attn_status attn_file_read(const attn_file *file, const char *name,
                                    const attn_tensor *value);

/** attn_parameters_assign() from the file's tensors. Only those that it uses are read, and
 * one of them that attn_tensor cannot express is ATTN_UNSUPPORTED.
 * @since 1.0 */
ATTN_API attn_status attn_parameters_load(attn_parameters *parameters, const attn_file *file,
                                          const char *prefix, uint32_t flags);

/** Writes the table as a plain safetensors file of float32, atomically. @since 1.0 */
ATTN_API attn_status attn_parameters_save(const attn_parameters *parameters, const char *path);

ATTN_END_DECLS

#endif
