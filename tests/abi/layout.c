/* Pins every public struct's layout, and every constant. Compiling this file is the test. */
#include <attn/speech.h>

#define BY_POINTER(wide, narrow) (sizeof(void *) == 8 ? (wide) : (narrow))

/* The offset and size with 8-byte pointers, then with 4-byte ones. */
#define FIELD(type, name, offset, size, narrow_offset, narrow_size)                                \
    _Static_assert(offsetof(type, name) == BY_POINTER(offset, narrow_offset),                      \
                   #type "." #name " has moved");                                                  \
    _Static_assert(sizeof((type *)0)->name == BY_POINTER(size, narrow_size),                       \
                   #type "." #name " has changed size");

#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed");

#include "layout.inc"

/* Callers put tensors in arrays. A 32-bit ABI that aligns int64_t to 8 bytes pads their end. */
_Static_assert(sizeof(attn_tensor) == BY_POINTER(80, _Alignof(int64_t) == 8 ? 80 : 76),
               "attn_tensor has grown");
