/* Copying parameters out and in by name. */
#include "core/check.h"
#include "core/tensor.h"
#include "parameters/table.h"

static attn_status find(const attn_parameters *parameters, const char *name,
                        struct parameter **parameter)
{
    REQUIRE_SET(parameters);
    REQUIRE_SET(name);
    const struct entry *entry = parameters_find(parameters, name);
    if (!entry)
        return ATTN_INVALID_ARGUMENT;
    *parameter = entry->parameter;
    return ATTN_OK;
}

attn_status attn_parameters_describe(const attn_parameters *parameters, const char *name,
                                     attn_tensor *view)
{
    struct parameter *parameter;
    REQUIRE_SET(view);
    TRY(find(parameters, name, &parameter));
    *view = parameter_view(parameter, NULL);
    return ATTN_OK;
}

attn_status check_destination(const struct parameter *parameter, const char *name,
                              const attn_tensor *value)
{
    TRY(check_shape(value, name, FLOATS, parameter->spec.rank, parameter->spec.shape));
    return CHECK_DISJOINT(1, {.name = name, .tensor = value});
}

/* The caller's side of a block of rows, and the block's own in the same shape. */
struct block_views {
    attn_tensor theirs, ours;
};

static struct block_views views_of(const attn_tensor *value, int64_t first, struct matrix block)
{
    attn_tensor theirs = *value;
    theirs.shape[0] = theirs.rank > 1 ? block.rows : block.columns;
    theirs.data = (char *)theirs.data + first * theirs.strides[0] * (int64_t)type_size(theirs.type);
    return (struct block_views){theirs,
                                tensor_packed(ATTN_FLOAT32, block.data, theirs.rank, theirs.shape)};
}

attn_status attn_parameters_get(const attn_parameters *parameters, const char *name,
                                const attn_tensor *value)
{
    struct parameter *parameter;
    TRY(find(parameters, name, &parameter));
    TRY(check_destination(parameter, name, value));
    attn_tensor packed = parameter_view(parameter, value->data);
    if (is_same_view(value, &packed)) {
        parameter_read(parameter, 0, matrix_of(value->data, parameter->rows, parameter->columns));
        return ATTN_OK;
    }
    struct matrix block = {.data = heap_allocate(block_floats(parameter), sizeof(float))};
    if (!block.data)
        return OUT_OF_MEMORY("a block of rows");
    for (int64_t first = 0; first < parameter->rows; first += block.rows) {
        block = parameter_block(parameter, first, block.data);
        struct block_views views = views_of(value, first, block);
        parameter_read(parameter, first, block);
        tensor_copy(&views.theirs, &views.ours);
    }
    heap_free(block.data);
    return ATTN_OK;
}

/* Where a parameter's new value is: one of the equal parts that a tensor stacks. */
struct source {
    int32_t index; /* Among the caller's tensors; -1 if there is none. */
    int part, parts;
};

static attn_status check_source(const struct parameter *parameter, const char *name,
                                const attn_tensor *value, int parts)
{
    attn_tensor expected = parameter_view(parameter, NULL);
    expected.shape[0] *= parts;
    return check_shape(value, name, ANY_REALS, expected.rank, expected.shape);
}

/* The block from row `first` of one part of a checked source, in float32. */
static struct matrix source_block(const struct parameter *parameter, const attn_tensor *value,
                                  int part, int64_t first, float *buffer)
{
    struct matrix block = parameter_block(parameter, first, buffer);
    struct block_views views = views_of(value, part * parameter->spec.shape[0] + first, block);
    tensor_copy(&views.ours, &views.theirs);
    return block;
}

static void copy_in(struct parameter *parameter, const attn_tensor *value, int part, float *buffer)
{
    struct matrix block;
    for (int64_t first = 0; first < parameter->rows; first += block.rows) {
        block = source_block(parameter, value, part, first, buffer);
        parameter_write(parameter, first, block);
    }
    parameter->version++;
}

attn_status attn_parameters_set(attn_parameters *parameters, const char *name,
                                const attn_tensor *value)
{
    struct parameter *parameter;
    TRY(find(parameters, name, &parameter));
    TRY(check_source(parameter, name, value, 1));
    float *buffer = heap_allocate(block_floats(parameter), sizeof *buffer);
    if (!buffer)
        return OUT_OF_MEMORY("a block of rows");
    copy_in(parameter, value, 0, buffer);
    heap_free(buffer);
    return ATTN_OK;
}

/* Whether `name` stands for the entry, and if so for which part. */
static bool names_entry(const char *name, const struct entry *entry, struct source *source)
{
    source->part = 0;
    source->parts = 1;
    if (strcmp(name, entry->name) == 0)
        return true;
    if (strncmp(name, entry->name, entry->prefix_length) != 0)
        return false;
    for (int i = 0; i < MAX_ALIASES; i++) {
        const struct alias *alias = &entry->parameter->spec.aliases[i];
        if (alias->name && strcmp(name + entry->prefix_length, alias->name) == 0) {
            source->part = alias->part;
            source->parts = alias->parts;
            return true;
        }
    }
    return false;
}

bool parameters_would_use(const attn_parameters *table, const char *name)
{
    struct source source;
    for (int32_t e = 0; e < table->count + table->ties; e++) {
        if (names_entry(name, &table->entries[e], &source))
            return true;
    }
    return false;
}

struct assignment {
    attn_parameters *table;
    int32_t count;
    const char *const *names;
    const attn_tensor *values;
    const char *prefix;
    uint32_t flags;
    struct source *sources; /* For each entry, the ties too. */
    float *buffers[2];      /* For a block each. */
};

/* Finds and checks the sources. `*extra` gets the first name that is not allowed to be unused. */
static attn_status match(const struct assignment *a, const char **extra)
{
    const attn_parameters *table = a->table;
    for (int32_t i = 0; i < a->count; i++) {
        const char *name = a->names[i];
        REQUIRE(name, "names: entry %d is NULL", i);
        if (strncmp(name, a->prefix, strlen(a->prefix)) != 0)
            continue;
        bool used = false;
        for (int32_t e = 0; e < table->count + table->ties; e++) {
            struct source source = {.index = i};
            if (!names_entry(name + strlen(a->prefix), &table->entries[e], &source))
                continue;
            REQUIRE(a->sources[e].index < 0, "%s: given twice, as \"%s\" and \"%s\"",
                    table->entries[e].name, a->names[a->sources[e].index], name);
            TRY(check_source(table->entries[e].parameter, name, &a->values[i], source.parts));
            a->sources[e] = source;
            used = true;
        }
        if (!used && !*extra && !(a->flags & ATTN_ALLOW_EXTRA))
            *extra = name;
    }
    return ATTN_OK;
}

static bool are_equal(const struct assignment *a, const struct parameter *parameter,
                      struct source one, struct source other)
{
    struct matrix block;
    for (int64_t first = 0; first < parameter->rows; first += block.rows) {
        block = source_block(parameter, &a->values[one.index], one.part, first, a->buffers[0]);
        (void)source_block(parameter, &a->values[other.index], other.part, first, a->buffers[1]);
        size_t size = (size_t)(block.rows * block.columns) * sizeof(float);
        if (memcmp(a->buffers[0], a->buffers[1], size) != 0)
            return false;
    }
    return true;
}

/* A tied parameter may come under any of its names, or as equal copies under several. */
static attn_status join_ties(const struct assignment *a)
{
    const struct entry *entries = a->table->entries;
    for (int32_t tie = a->table->count; tie < a->table->count + a->table->ties; tie++) {
        int32_t e = 0;
        while (entries[e].parameter != entries[tie].parameter)
            e++;
        struct source own = a->sources[e];
        struct source tied = a->sources[tie];
        if (own.index < 0)
            a->sources[e] = tied;
        else if (tied.index >= 0)
            REQUIRE(are_equal(a, entries[e].parameter, own, tied),
                    "tensors \"%s\" and \"%s\" differ, but name one tied parameter",
                    a->names[own.index], a->names[tied.index]);
    }
    return ATTN_OK;
}

static attn_status assign(const struct assignment *a)
{
    const attn_parameters *table = a->table;
    const char *extra = NULL;
    for (int32_t e = 0; e < table->count + table->ties; e++)
        a->sources[e].index = -1;
    TRY(match(a, &extra));
    TRY(join_ties(a));
    for (int32_t e = 0; e < table->count && !(a->flags & ATTN_ALLOW_MISSING); e++) {
        const char *name = table->entries[e].name;
        REQUIRE(a->sources[e].index >= 0 || !extra,
                "tensor \"%s%s\" is missing, and tensor \"%s\" names no parameter", a->prefix, name,
                extra);
        REQUIRE(a->sources[e].index >= 0, "tensor \"%s%s\" is missing", a->prefix, name);
    }
    REQUIRE(!extra, "tensor \"%s\" names no parameter", extra);
    for (int32_t e = 0; e < table->count; e++) {
        struct source source = a->sources[e];
        if (source.index >= 0)
            copy_in(table->entries[e].parameter, &a->values[source.index], source.part,
                    a->buffers[0]);
    }
    return ATTN_OK;
}

attn_status attn_parameters_assign(attn_parameters *parameters, int32_t count,
                                   const char *const *names, const attn_tensor *values,
                                   const char *prefix, uint32_t flags)
{
    REQUIRE_SET(parameters);
    REQUIRE(count >= 0, "count: %d is negative", count);
    REQUIRE(count == 0 || (names && values), "names and values: must not be NULL");
    REQUIRE(flags <= (ATTN_ALLOW_MISSING | ATTN_ALLOW_EXTRA), "flags: unknown bits in 0x%x", flags);
    int64_t floats = largest_block(parameters);
    struct source *sources = heap_allocate(parameters->count + parameters->ties, sizeof *sources);
    float *buffer = heap_allocate(2 * floats, sizeof *buffer);
    attn_status status = sources && buffer ? assign(&(struct assignment){parameters,
                                                                         count,
                                                                         names,
                                                                         values,
                                                                         prefix ? prefix : "",
                                                                         flags,
                                                                         sources,
                                                                         {buffer, buffer + floats}})
                                           : OUT_OF_MEMORY("matching names");
    heap_free(sources);
    heap_free(buffer);
    return status;
}
