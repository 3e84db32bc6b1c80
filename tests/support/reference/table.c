#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/reference/reference.h"

struct table *table_of(const attn_parameters *parameters)
{
    struct table *table = test_allocate(1, sizeof *table);
    table->count = attn_parameters_count(parameters);
    table->entries = test_allocate(table->count, sizeof *table->entries);
    for (int i = 0; i < table->count; i++) {
        const char *name = attn_parameters_name(parameters, i);
        const attn_tensor *value = get_parameter(parameters, name);
        table->entries[i] = (struct entry){name, doubles_of(value), element_count(value)};
    }
    return table;
}

struct scope inside(struct scope scope, const char *prefix)
{
    size_t used = strlen(scope.prefix);
    snprintf(scope.prefix + used, sizeof scope.prefix - used, "%s", prefix);
    return scope;
}

static struct entry find(struct scope scope, const char *name)
{
    size_t length = strlen(scope.prefix);
    for (int i = 0; i < scope.table->count; i++) {
        struct entry entry = scope.table->entries[i];
        if (strncmp(entry.name, scope.prefix, length) == 0 &&
            strcmp(entry.name + length, name) == 0)
            return entry;
    }
    return (struct entry){0};
}

int64_t parameter_size(struct scope scope, const char *name)
{
    return find(scope, name).count;
}

const double *parameter(struct scope scope, const char *name, int64_t count)
{
    struct entry entry = find(scope, name);
    if (entry.count != count)
        fail_at(__FILE__, __LINE__, "%s%s has %lld elements, not %lld", scope.prefix, name,
                (long long)entry.count, (long long)count);
    return entry.values;
}

double *new_doubles(int64_t count)
{
    return test_allocate(count, sizeof(double));
}

double *copy_doubles(double *to, const double *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i];
    return to;
}

double *joined(const double *a, int64_t a_count, const double *b, int64_t b_count)
{
    double *both = copy_doubles(new_doubles(a_count + b_count), a, a_count);
    copy_doubles(both + a_count, b, b_count);
    return both;
}

double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}
