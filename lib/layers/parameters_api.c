/* Reading and setting parameters by name. */
#include "core/check.h"
#include "core/tensor.h"
#include "layers/parameters.h"

int32_t attn_parameters_count(const attn_parameters *parameters)
{
    return parameters ? parameters->count : 0;
}

const char *attn_parameters_name(const attn_parameters *parameters, int32_t index)
{
    return index >= 0 && index < attn_parameters_count(parameters) ? parameters->entries[index].name
                                                                   : NULL;
}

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

attn_status parameter_copy_out(const struct parameter *parameter, const float *data,
                               const char *name, const attn_tensor *value)
{
    TRY(check_shape(value, name, FLOATS, parameter->spec.rank, parameter->spec.shape));
    TRY(CHECK_DISJOINT(1, {.name = name, .tensor = value}));
    attn_tensor view = parameter_view(parameter, data);
    if (!is_same_view(value, &view))
        tensor_copy(value, &view);
    return ATTN_OK;
}

attn_status attn_parameters_get(const attn_parameters *parameters, const char *name,
                                const attn_tensor *value)
{
    struct parameter *parameter;
    TRY(find(parameters, name, &parameter));
    return parameter_copy_out(parameter, parameter->value.data, name, value);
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

static void copy_in(struct parameter *parameter, const attn_tensor *value, int part)
{
    attn_tensor to = parameter_view(parameter, parameter->value.data);
    attn_tensor from = *value;
    from.shape[0] = to.shape[0];
    from.data =
        (char *)from.data + part * from.shape[0] * from.strides[0] * (int64_t)type_size(from.type);
    tensor_copy(&to, &from);
    parameter_changed(parameter);
}

attn_status attn_parameters_set(attn_parameters *parameters, const char *name,
                                const attn_tensor *value)
{
    struct parameter *parameter;
    TRY(find(parameters, name, &parameter));
    TRY(check_source(parameter, name, value, 1));
    copy_in(parameter, value, 0);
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
    for (int32_t e = 0; e < table->count; e++) {
        if (names_entry(name, &table->entries[e], &source))
            return true;
    }
    return false;
}

/* Finds and checks the source of every parameter. */
static attn_status match(const attn_parameters *table, int32_t count, const char *const *names,
                         const attn_tensor *values, const char *prefix, uint32_t flags,
                         struct source *sources)
{
    const char *extra = NULL;
    for (int32_t i = 0; i < count; i++) {
        REQUIRE(names[i], "names: entry %d is NULL", i);
        if (strncmp(names[i], prefix, strlen(prefix)) != 0)
            continue;
        bool used = false;
        for (int32_t e = 0; e < table->count; e++) {
            struct source source = {.index = i};
            if (!names_entry(names[i] + strlen(prefix), &table->entries[e], &source))
                continue;
            REQUIRE(sources[e].index < 0, "%s: given twice, as \"%s\" and \"%s\"",
                    table->entries[e].name, names[sources[e].index], names[i]);
            TRY(check_source(table->entries[e].parameter, names[i], &values[i], source.parts));
            sources[e] = source;
            used = true;
        }
        if (!used && !extra && !(flags & ATTN_ALLOW_EXTRA))
            extra = names[i];
    }
    for (int32_t e = 0; e < table->count && !(flags & ATTN_ALLOW_MISSING); e++) {
        const char *name = table->entries[e].name;
        REQUIRE(sources[e].index >= 0 || !extra,
                "tensor \"%s%s\" is missing, and tensor \"%s\" names no parameter", prefix, name,
                extra);
        REQUIRE(sources[e].index >= 0, "tensor \"%s%s\" is missing", prefix, name);
    }
    REQUIRE(!extra, "tensor \"%s\" names no parameter", extra);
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
    struct source *sources = heap_allocate(parameters->count, sizeof *sources);
    if (!sources)
        return OUT_OF_MEMORY("matching names");
    for (int32_t e = 0; e < parameters->count; e++)
        sources[e].index = -1;
    attn_status status =
        match(parameters, count, names, values, prefix ? prefix : "", flags, sources);
    for (int32_t e = 0; status == ATTN_OK && e < parameters->count; e++) {
        if (sources[e].index >= 0)
            copy_in(parameters->entries[e].parameter, &values[sources[e].index], sources[e].part);
    }
    heap_free(sources);
    return status;
}
