/* A parameter's rows through its panels, and the table's names and ties. */
#include "parameters/table.h"
#include "support/handles.h"

static void destroy_table(void *table)
{
    parameters_destroy(table);
}

static attn_parameters *new_table(void)
{
    attn_parameters *table = test_allocate(1, sizeof *table);
    at_test_end(destroy_table, table);
    return table;
}

static struct parameter_spec matrix_spec(int64_t rows, int64_t columns, bool packed)
{
    return (struct parameter_spec){.rank = 2, .shape = {rows, columns}, .packed = packed};
}

static struct matrix rows_in(const attn_tensor *tensor, int64_t first, int64_t end)
{
    return slice_rows(matrix_of(tensor->data, tensor->shape[0], tensor->shape[1]), first,
                      end - first);
}

START_TEST(rows_come_back_however_they_are_cut)
{
    draw_seed(_i);
    int rows = draw_integer(1, 200), columns = draw_integer(1, 40);
    struct parameter_spec spec = matrix_spec(rows, columns, _i % 3);
    spec.split = _i % 3 == 2 ? draw_integer(0, rows - 1) : 0;
    attn_parameters *table = new_table();
    struct parameter *parameter = parameter_add(table, "", "weight", spec);
    ASSERT_OK(parameters_allocate(table));
    attn_tensor *given = RANDOM(rows, columns), *found = ZEROS(rows, columns);
    int written = draw_integer(0, rows), read = draw_integer(0, rows);
    parameter_write(parameter, written, rows_in(given, written, rows));
    parameter_write(parameter, 0, rows_in(given, 0, written));
    parameter_read(parameter, 0, rows_in(found, 0, read));
    parameter_read(parameter, read, rows_in(found, read, rows));
    ASSERT_IDENTICAL(found, given);
}
END_TEST

START_TEST(a_name_is_whole_or_refused)
{
    char name[MAX_NAME] = "";
    memset(name, 'n', MAX_NAME - 1);
    attn_parameters *table = new_table();
    parameter_add(table, "", name, matrix_spec(1, 1, false));
    ck_assert_str_eq(attn_parameters_name(table, 0), name);
    ck_assert_ptr_null(parameter_add(table, ".", name, matrix_spec(1, 1, false)));
    ASSERT_STATUS(parameters_allocate(table), ATTN_UNSUPPORTED, "longer than 127");
}
END_TEST

START_TEST(a_tied_parameter_comes_under_any_name_or_as_equal_copies)
{
    attn_parameters *inner = new_table(), *table = new_table();
    struct parameter *first = parameter_add(inner, "", "first", matrix_spec(3, 2, false));
    parameter_add_or_tie(inner, "", "second", matrix_spec(3, 2, true), first);
    parameters_include(table, "inner.", inner);
    parameter_add(table, "", "other", matrix_spec(3, 2, true));
    ASSERT_OK(parameters_allocate(table));
    ck_assert_int_eq(attn_parameters_count(table), 2);
    ck_assert(first->spec.packed);

    const char *names[] = {"other", "inner.second", "inner.first"};
    attn_tensor values[] = {*RANDOM(3, 2), *RANDOM(3, 2), *RANDOM(3, 2)};
    ASSERT_OK(attn_parameters_assign(table, 2, names, values, NULL, 0));
    ASSERT_STATUS(attn_parameters_assign(table, 3, names, values, NULL, 0), ATTN_INVALID_ARGUMENT,
                  "differ");
    ASSERT_IDENTICAL(get_parameter(table, "inner.first"), &values[1]);
    values[1] = *scattered_copy(&values[2]);
    ASSERT_OK(attn_parameters_assign(table, 3, names, values, NULL, 0));
    ASSERT_IDENTICAL(get_parameter(table, "inner.first"), &values[2]);
}
END_TEST

void add_tests(void)
{
    add_loop_test(rows_come_back_however_they_are_cut, 150);
    add_test(a_name_is_whole_or_refused);
    add_test(a_tied_parameter_comes_under_any_name_or_as_equal_copies);
}
