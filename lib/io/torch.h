/* Reading the state dict that torch.save() wrote, in either of its forms, as data. */
#ifndef ATTN_IO_TORCH_H
#define ATTN_IO_TORCH_H

#include "io/file.h"

/* The parse_function of such a file. Its tensors may overlap and have any strides, so it has no
 * `layout`. */
attn_status torch_parse(attn_file *file);

#endif
