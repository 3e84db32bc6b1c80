/* A safetensors file is 8 bytes of length, a JSON header, and then the tensors' bytes. */
#ifndef ATTN_IO_HEADER_H
#define ATTN_IO_HEADER_H

#include "io/file.h"

/* The parse_function of such a file. */
attn_status safetensors_parse(attn_file *file);

#endif
