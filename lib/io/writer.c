#include "io/writer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "io/atomic.h"
#include "io/byte_order.h"
#include "io/checksum.h"

struct outgoing {
    struct full_name name;
    attn_tensor view;
    const struct parameter *parameter; /* If not NULL, it has the data. */
    bool is_scales;                    /* The data are its scales, not its rows. */
    int64_t first, count, blank;       /* Its rows that are written, and the zeros before them. */
};

struct full_name full_name(const char *prefix, const char *name)
{
    struct full_name joined;
    (void)snprintf(joined.text, sizeof joined.text, "%s%s", prefix, name);
    return joined;
}

void writer_add_text(struct writer *writer, const char *name, const char *text, size_t size)
{
    if (!writer->metadata)
        writer->metadata = json_object();
    if (json_object_set_new(writer->metadata, name, json_stringn(text, size)) != 0)
        writer->incomplete = true;
}

void writer_add_metadata(struct writer *writer, const char *prefix, const char *key,
                         const char *value)
{
    writer_add_text(writer, full_name(prefix, key).text, value, strlen(value));
}

static void add_outgoing(struct writer *writer, struct outgoing tensor)
{
    if (writer->count == writer->capacity) {
        struct outgoing *grown = heap_allocate(2 * writer->capacity + 32, sizeof *grown);
        if (!grown) {
            writer->incomplete = true;
            return;
        }
        if (writer->tensors)
            memcpy(grown, writer->tensors, (size_t)writer->count * sizeof *grown);
        heap_free(writer->tensors);
        writer->tensors = grown;
        writer->capacity = 2 * writer->capacity + 32;
    }
    writer->tensors[writer->count++] = tensor;
}

void writer_add_tensor(struct writer *writer, const char *prefix, const char *name,
                       attn_tensor view)
{
    add_outgoing(writer, (struct outgoing){.name = full_name(prefix, name), .view = view});
}

void writer_add_table(struct writer *writer, const char *prefix, const attn_parameters *table,
                      const float *values)
{
    for (int32_t i = 0; i < table->count; i++) {
        const struct entry *entry = &table->entries[i];
        attn_tensor view = parameter_view(entry->parameter, values ? values + entry->offset : NULL);
        add_outgoing(writer, (struct outgoing){full_name(prefix, entry->name), view,
                                               values ? NULL : entry->parameter,
                                               .count = entry->parameter->rows});
    }
}

void writer_add_rows(struct writer *writer, const char *name, const struct parameter *parameter,
                     int64_t first, int64_t count, int64_t blank)
{
    attn_tensor view =
        tensor_packed(ATTN_FLOAT32, NULL, 2, (int64_t[]){blank + count, parameter->columns});
    add_outgoing(writer, (struct outgoing){full_name("", name), view, parameter, false, first,
                                           count, blank});
}

void writer_add_weights(struct writer *writer, const attn_parameters *table)
{
    for (int32_t i = 0; i < table->count; i++) {
        const struct entry *entry = &table->entries[i];
        const struct parameter *parameter = entry->parameter;
        attn_tensor view = parameter_view(parameter, NULL);
        view.type = parameter->format->type;
        add_outgoing(writer, (struct outgoing){full_name("", entry->name), view, parameter,
                                               .count = parameter->rows});
        if (parameter->scales)
            add_outgoing(writer,
                         (struct outgoing){full_name(entry->name, SCALE_SUFFIX),
                                           tensor_packed(ATTN_FLOAT32, NULL, 1, &parameter->rows),
                                           parameter, true, .count = parameter->rows});
    }
}

/* Wider types go first, which leaves every tensor aligned. */
static int compare_outgoing(const void *left, const void *right)
{
    const struct outgoing *a = left;
    const struct outgoing *b = right;
    int narrower = (int)type_size(b->view.type) - (int)type_size(a->view.type);
    return narrower ? narrower : strcmp(a->name.text, b->name.text);
}

static int64_t bytes_of(const attn_tensor *view)
{
    return elements_of(view) * (int64_t)type_size(view->type);
}

/* NULL when out of memory, which Jansson's functions pass on. */
static json_t *json_sizes(int count, const int64_t *sizes)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        if (json_array_append_new(list, json_integer(sizes[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool describe_tensor(json_t *header, const struct outgoing *tensor, int64_t offset)
{
    const attn_tensor *view = &tensor->view;
    int64_t offsets[] = {offset, offset + bytes_of(view)};
    json_t *entry = json_object();
    return json_object_set_new(header, tensor->name.text, entry) == 0 &&
           json_object_set_new(entry, "dtype", json_string(dtype_name(view->type))) == 0 &&
           json_object_set_new(entry, "shape", json_sizes(view->rank, view->shape)) == 0 &&
           json_object_set_new(entry, "data_offsets", json_sizes(2, offsets)) == 0;
}

static json_t *describe_file(const struct writer *writer)
{
    json_t *header = json_object();
    bool described = !writer->metadata || !json_object_set(header, METADATA_KEY, writer->metadata);
    int64_t offset = 0;
    for (int64_t i = 0; described && i < writer->count; i++) {
        described = describe_tensor(header, &writer->tensors[i], offset);
        offset += bytes_of(&writer->tensors[i].view);
    }
    if (described)
        return header;
    json_decref(header);
    return NULL;
}

/* The length, the JSON, and spaces up to a multiple of 8 bytes. NULL when out of memory. */
static char *format_header(const struct writer *writer, int64_t *size)
{
    const size_t flags = JSON_COMPACT | JSON_SORT_KEYS;
    json_t *json = describe_file(writer);
    size_t length = json ? json_dumpb(json, NULL, 0, flags) : 0;
    uint64_t padded = (uint64_t)round_up((int64_t)length, LENGTH_BYTES);
    *size = LENGTH_BYTES + (int64_t)padded;
    char *header = length ? heap_allocate(*size, 1) : NULL;
    if (header) {
        reorder_bytes(memcpy(header, &padded, LENGTH_BYTES), LENGTH_BYTES, LENGTH_BYTES);
        memset(header + LENGTH_BYTES, ' ', (size_t)padded);
        if (json_dumpb(json, header + LENGTH_BYTES, length, flags) != length) {
            heap_free(header);
            header = NULL;
        }
    }
    json_decref(json);
    return header;
}

/* Nothing is written that could not be read back. */
static attn_status check_limits(const struct writer *writer, int64_t header_size)
{
    if (header_size - LENGTH_BYTES > MAX_HEADER)
        return FAIL(ATTN_UNSUPPORTED, "the header would pass the limit of %d bytes", MAX_HEADER);
    for (int64_t i = 0; i < writer->count; i++) {
        const struct outgoing *tensor = &writer->tensors[i];
        if (width_of(&tensor->view) > INT32_MAX)
            return FAIL(ATTN_UNSUPPORTED, "'%s' has %" PRId64 " elements, but the limit is %d",
                        tensor->name.text, width_of(&tensor->view), INT32_MAX);
    }
    return ATTN_OK;
}

struct whole_file {
    const struct writer *writer;
    const char *header;
    int64_t header_size;
    float *buffer; /* For a block of any parameter. */
};

/* The tensor's bytes for a block of its parameter's rows, whose buffer they take. */
static int64_t block_bytes(const struct outgoing *tensor, int64_t first, struct matrix block)
{
    const struct parameter *parameter = tensor->parameter;
    int64_t row_bytes = block.columns * (int64_t)type_size(tensor->view.type);
    if (tensor->is_scales) {
        floats_copy(block.data, scale_of(parameter, first), block.rows);
        return block.rows * (int64_t)sizeof(float);
    }
    if (tensor->view.type == ATTN_FLOAT32) {
        parameter_read(parameter, first, block);
        return block.rows * row_bytes;
    }
    parameter_read_words(parameter, first,
                         slice_columns(block, 0, words_in(parameter->format, block.columns)));
    for (int64_t i = 1; i < block.rows; i++)
        memmove((char *)block.data + i * row_bytes, row_of(block, i), (size_t)row_bytes);
    return block.rows * row_bytes;
}

/* Gives the sink `size` bytes of a tensor's elements, in the file's byte order. */
static bool pour_elements(const struct outgoing *tensor, const void *elements, int64_t size,
                          sink_function *put, void *sink)
{
    if (!IS_BIG_ENDIAN)
        return put(sink, elements, size);
    char part[16 << 10];
    bool taken = true;
    for (int64_t done = 0; taken && done < size; done += sizeof part) {
        int64_t count = lesser(sizeof part, size - done);
        memcpy(part, (const char *)elements + done, (size_t)count);
        reorder_bytes(part, count, type_size(tensor->view.type));
        taken = put(sink, part, count);
    }
    return taken;
}

static bool pour_parameter(const struct outgoing *tensor, float *buffer, sink_function *put,
                           void *sink)
{
    bool taken = true;
    floats_clear(buffer, tensor->parameter->columns);
    for (int64_t row = 0; taken && row < tensor->blank; row++)
        taken = put(sink, buffer, tensor->parameter->columns * (int64_t)sizeof *buffer);
    struct matrix block;
    int64_t end = tensor->first + tensor->count;
    for (int64_t first = tensor->first; taken && first < end; first += block.rows) {
        block = parameter_block(tensor->parameter, first, buffer);
        block.rows = lesser(block.rows, end - first);
        taken = pour_elements(tensor, buffer, block_bytes(tensor, first, block), put, sink);
    }
    return taken;
}

static bool pour_file(const void *source, sink_function *put, void *sink)
{
    const struct whole_file *file = source;
    bool taken = put(sink, file->header, file->header_size);
    for (int64_t i = 0; taken && i < file->writer->count; i++) {
        const struct outgoing *tensor = &file->writer->tensors[i];
        taken = tensor->parameter
                    ? pour_parameter(tensor, file->buffer, put, sink)
                    : pour_elements(tensor, tensor->view.data, bytes_of(&tensor->view), put, sink);
    }
    return taken;
}

static bool sum_bytes(void *crc, const void *bytes, int64_t size)
{
    *(uint32_t *)crc = checksum_add(*(uint32_t *)crc, bytes, size);
    return true;
}

static attn_status write_file(const struct writer *writer, char *header, int64_t header_size,
                              const char *path)
{
    TRY(check_limits(writer, header_size));
    int64_t floats = 0;
    for (int64_t i = 0; i < writer->count; i++) {
        if (writer->tensors[i].parameter)
            floats = greater(floats, block_floats(writer->tensors[i].parameter));
    }
    struct whole_file file = {writer, header, header_size, heap_allocate(floats, sizeof(float))};
    if (!file.buffer)
        return OUT_OF_MEMORY("a block of rows");
    char *place = checksum_place(header, header_size);
    if (place) {
        uint32_t crc = 0;
        (void)pour_file(&file, sum_bytes, &crc);
        checksum_write(place, crc);
    }
    attn_status status = write_atomically(path, (struct contents){pour_file, &file});
    heap_free(file.buffer);
    return status;
}

attn_status writer_save(struct writer *writer, const char *path)
{
    if (writer->count > 1)
        qsort(writer->tensors, (size_t)writer->count, sizeof *writer->tensors, compare_outgoing);
    int64_t size = 0;
    char *header = writer->incomplete ? NULL : format_header(writer, &size);
    attn_status status =
        header ? write_file(writer, header, size, path) : OUT_OF_MEMORY("the header");
    heap_free(header);
    heap_free(writer->tensors);
    json_decref(writer->metadata);
    return blame(path, status);
}
