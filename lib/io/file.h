/* An open file of named tensors. header.h and torch.h each list those of one format. */
#ifndef ATTN_IO_FILE_H
#define ATTN_IO_FILE_H

#include <attn/file.h>
#include <jansson.h>
#include <stdbool.h>

#include "core/heap.h"
#include "io/refusal.h"

#define METADATA_KEY "__metadata__"

enum {
    LENGTH_BYTES = 8,
    MAX_HEADER = 8 << 20,   /* Some 80,000 tensors. Parsed, JSON can take 100 times its size. */
    CHUNK_BYTES = 256 << 10 /* Stays in the cache between a read and its checksum. */
};

/* After the name of an int8 tensor, that of its rows' scales. */
#define SCALE_SUFFIX ".scale"

/* A tensor in a file. Its strings belong to the parsed header. */
struct stored {
    const char *name, *dtype;
    int64_t offset, size; /* In bytes: from the start of the file, and of the elements. */
    attn_tensor view;     /* No data; type 0 if attn_tensor cannot express the tensor. */
    bool is_used;         /* For a loader to mark. */
    bool is_summed;       /* Whether checked_read() has set `crc`. */
    uint32_t crc;
};

struct attn_file {
    struct object object;
    char *path;        /* NULL for a file in memory. */
    int descriptor;    /* Read, never mapped: a mapped file that shrinks kills the process. */
    const char *bytes; /* Of a file in memory. */
    void *copy;        /* `bytes`, if the file owns them. */
    int64_t size;

    char *header; /* The bytes before the first tensor's. */
    int64_t header_size;
    json_t *json, *metadata; /* The latter may be NULL. */
    int32_t count;
    struct stored *tensors; /* In order of name. */
    struct stored **layout; /* In the file's order, which leaves no gap and no overlap. */
};

/* Lists the tensors of a file whose source and size are set, and checks that they lie within it. */
typedef attn_status parse_function(attn_file *file);

attn_status file_open(const char *path, parse_function *parse, attn_file **file);

/* The same for bytes in memory, which must outlive the file. */
attn_status file_borrow(const void *bytes, size_t size, parse_function *parse, attn_file **file);

/* Puts the tensors in order of name. */
void file_sort(attn_file *file);

/* Reads any regular file into memory from heap_allocate(), which is the caller's on failure too. */
attn_status read_whole_file(const char *path, int64_t limit, char **bytes, size_t *size);

/* Bytes as the file has them. */
attn_status file_read_at(const attn_file *file, int64_t offset, int64_t size, void *to);

/* Reads a tensor's elements in order, and in the file's byte order, whatever its strides. */
struct cursor {
    const attn_file *file;
    const struct stored *tensor;
    int64_t done;   /* In bytes. */
    char *gathered; /* All of a tensor that is not packed, once any of it has been read. */
};
attn_status cursor_read(struct cursor *self, int64_t size, void *to);
void cursor_close(struct cursor *self);

/* All of a tensor's elements, in the host's byte order. */
attn_status file_read_tensor(const attn_file *file, const struct stored *tensor, void *to);

/* Metadata that is to be read as a C string, or NULL. */
attn_status file_setting(const attn_file *file, const char *key, const char **text);

/* NULL if there is no such tensor. */
struct stored *file_find(const attn_file *file, const char *name);

/* ATTN_UNSUPPORTED if the tensor has no view. */
attn_status check_expressible(const struct stored *tensor);

/* What follows `prefix` in `name`, or NULL if it does not start so. */
const char *after_prefix(const char *name, const char *prefix);

/* The safetensors name of an attn_type. */
const char *dtype_name(int32_t type);

/* 0 for the many types that libattn lacks. A file with such tensors still serves for its others. */
int32_t type_named(const char *dtype);

#endif
