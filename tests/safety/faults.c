#include "faults.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_CALLS = 512,
    MAX_ARRAYS = 16
};

static const char *calls[MAX_CALLS];
static int call_count;

static struct {
    int target, met; /* The fault to strike, and how many the call's arguments have offered. */
    char name[200];
    const attn_tensor *arrays[MAX_ARRAYS];
    const double *contents[MAX_ARRAYS];
    int array_count;
} turn;

void note_export(const char *call)
{
    ck_assert_int_lt(call_count, MAX_CALLS);
    calls[call_count++] = call;
}

bool is_export_noted(const char *name)
{
    size_t length = strlen(name);
    for (int i = 0; i < call_count; i++)
        if (strncmp(calls[i], name, length) == 0 && calls[i][length] == '(')
            return true;
    return false;
}

static void start_turn(int target)
{
    turn.target = target;
    turn.met = turn.array_count = 0;
    attn_check_version(-1, 0); /* Leaves a known message, which a refusal must replace. */
}

void start_faults(const char *call)
{
    note_export(call);
    start_turn(0);
}

bool strikes(const char *fault)
{
    if (turn.met++ != turn.target)
        return false;
    snprintf(turn.name, sizeof turn.name, "%s", fault);
    return true;
}

bool judge_fault(const char *file, int line, attn_status status)
{
    if (turn.target >= turn.met) {
        describe_case("%s", "");
        assert_status(file, line, "the sound call", status, ATTN_OK, "");
        return false;
    }
    char message[512];
    snprintf(message, sizeof message, "%s", attn_last_error());
    describe_case("a call where %s", turn.name);
    if (status != ATTN_UNSUPPORTED)
        assert_status(file, line, "the call", status, ATTN_INVALID_ARGUMENT, "");
    for (int i = 0; i < turn.array_count; i++)
        assert_close(file, line, "an array", turn.arrays[i], turn.contents[i], 0);
    start_turn(turn.target + 1);
    if (!*message || strcmp(message, attn_last_error()) == 0)
        fail_at(file, line, "the call left no message");
    return true;
}

static bool strikes_array(const char *name, const char *fault)
{
    char text[160];
    snprintf(text, sizeof text, "%s %s", name, fault);
    return strikes(text);
}

static void spoil_view(const char *name, attn_tensor *view, int freedoms)
{
    int last = view->rank - 1;
    if (!(freedoms & MAY_BE_SCALAR) && strikes_array(name, "has rank 0"))
        view->rank = 0;
    if (strikes_array(name, "has rank -1"))
        view->rank = -1;
    if (strikes_array(name, "has rank 5"))
        view->rank = ATTN_MAX_RANK + 1;
    if (strikes_array(name, "has an unknown type"))
        view->type = 1000;
    if (strikes_array(name, "has another type"))
        view->type = ATTN_UINT8;
    if (strikes_array(name, "has a negative size"))
        view->shape[0] = -1;
    if (strikes_array(name, "has a size that overflows"))
        view->shape[0] = view->shape[last] = INT64_MAX / 2;
    if (strikes_array(name, "has a stride that overflows"))
        view->strides[last] = INT64_MAX / 2;
    if (strikes_array(name, "has the lowest stride"))
        view->strides[last] = INT64_MIN;
    if (strikes_array(name, "has no data"))
        view->data = NULL;
    if (view->type != ATTN_BOOL && strikes_array(name, "is misaligned"))
        view->data = (char *)view->data - 1;
    if (!(freedoms & ANY_WIDTH) && strikes_array(name, "is too narrow"))
        view->shape[last]--;
}

const attn_tensor *spoil_array(const char *name, const attn_tensor *tensor, int freedoms)
{
    turn.arrays[turn.array_count] = tensor;
    turn.contents[turn.array_count++] = doubles_of(tensor);
    if (!(freedoms & MAY_BE_NULL) && strikes_array(name, "is NULL"))
        return NULL;
    bool is_bounded = tensor->type == ATTN_INT32 && !(freedoms & ANY_VALUES);
    if (is_bounded && strikes_array(name, "holds -1"))
        return fill(packed_copy(tensor), -1);
    if (is_bounded && strikes_array(name, "holds 2^32 + 1"))
        return fill(new_tensor(ATTN_INT64, tensor->rank, tensor->shape), 0x1p32 + 1);
    if (is_bounded && strikes_array(name, "holds 1000"))
        return fill(packed_copy(tensor), 1000);
    attn_tensor *view = narrow(tensor, 0, 0, tensor->shape[0]);
    spoil_view(name, view, freedoms);
    return view;
}

const void *spoil_size(const void *sized)
{
    uint32_t size = *(const uint32_t *)sized;
    uint32_t *copy = memcpy(test_allocate(size + 8, 1), sized, size);
    if (strikes("a struct's size is 0"))
        copy[0] = 0;
    if (strikes("a struct has an unknown field that is not zero")) {
        copy[0] = size + 8;
        copy[size / sizeof *copy] = 1;
    }
    return copy;
}
