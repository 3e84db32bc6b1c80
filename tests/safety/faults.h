/* Makes a call once for every way to spoil each of its marked arguments, and then as it is.
 *
 *     EACH_FAULT(attn_state_get(NEEDED(state), part, ARRAY(value)));
 *
 * Each spoiled call must be refused with a message and write to no array; the last must succeed. */
#ifndef ATTN_TESTS_FAULTS_H
#define ATTN_TESTS_FAULTS_H

#include "support/handles.h"

#define EACH_FAULT(call)                                                                           \
    for (start_faults(#call); judge_fault(__FILE__, __LINE__, call);) {                            \
    }

/* What is allowed of an array, beyond being as given. */
enum {
    MAY_BE_NULL = 1,
    ANY_WIDTH = 2,
    ANY_VALUES = 4, /* For integers. */
    MAY_BE_SCALAR = 8
};

#define NEEDED(pointer) (strikes(#pointer " is NULL") ? NULL : (pointer))
#define ARRAY_WITH(freedoms, tensor) spoil_array(#tensor, tensor, freedoms)
#define ARRAY(tensor) ARRAY_WITH(0, tensor)
#define OPTIONAL_ARRAY(tensor) ARRAY_WITH(MAY_BE_NULL, tensor)
#define OPTIONS(options) spoil_size(&(options))
#define STREAMS ARRAY_WITH(MAY_BE_NULL | ANY_VALUES, INTEGER_VECTOR(1, 0))
/* An args struct, from its fields. */
#define ARGS(type, ...) NEEDED(spoil_size(&(type){.size = sizeof(type), __VA_ARGS__}))

/* A function without a status gives 0 or NULL. */
#define GIVES_NOTHING(call) (note_export(#call), ASSERT_THAT(!(call), #call " gave something"))
#define DOES_NOTHING(call) (note_export(#call), call)

/* Spoils the calls that make a handle, and frees what the sound one made. */
#define EACH_FAULT_OF_CREATING(kind, ...)                                                          \
    do {                                                                                           \
        attn_##kind##_options fresh;                                                               \
        attn_##kind *made = NULL;                                                                  \
        EACH_FAULT(                                                                                \
            attn_##kind##_options_init(NEEDED(&fresh), strikes("size is 0") ? 0 : sizeof fresh));  \
        EACH_FAULT(attn_##kind##_create(__VA_ARGS__, NEEDED(&made)));                              \
        attn_##kind##_free(made);                                                                  \
        DOES_NOTHING(attn_##kind##_free(NULL));                                                    \
    } while (0)

/* Notes that the export which this text starts with was tested. */
void note_export(const char *call);
bool is_export_noted(const char *name);

void start_faults(const char *call);
bool judge_fault(const char *file, int line, attn_status status);
bool strikes(const char *fault);
const attn_tensor *spoil_array(const char *name, const attn_tensor *tensor, int freedoms);
const void *spoil_size(const void *sized);

void add_layer_tests(void);

#endif
