/** @file
 * The view that describes every array.
 */
#ifndef ATTN_TENSOR_H
#define ATTN_TENSOR_H

#include <attn/base.h>

ATTN_BEGIN_DECLS

#define ATTN_MAX_RANK 4

/** Element types. Layers compute in float32. Token ids, lengths and indices ("integers") are
 * int32 or int64. Parameters may also be set from float16, bfloat16 and float64. */
enum attn_type {
    ATTN_FLOAT32 = 1,
    ATTN_INT32 = 2,
    ATTN_INT64 = 3,
    ATTN_BOOL = 4, /**< One byte; any value but 0 is true. */
    ATTN_FLOAT16 = 5,
    ATTN_BFLOAT16 = 6,
    ATTN_FLOAT64 = 7,
    ATTN_UINT8 = 8
};

/** A view of the caller's array, aligned for its type. An input may have any strides, zero and
 * negative ones too. An output may be strided, but must not overlap itself or any other array of
 * the call. This struct never grows. */
typedef struct attn_tensor {
    int32_t type; /**< An attn_type. */
    int32_t rank; /**< From 0 to ATTN_MAX_RANK. */
    int64_t shape[ATTN_MAX_RANK];
    int64_t strides[ATTN_MAX_RANK]; /**< In elements. */
    void *data;                     /**< The element whose indices are all zero. */
} attn_tensor;

/** Describes a packed vector. Returns `view`, so that the call can stand as an argument.
 * @since 1.0 */
ATTN_API attn_tensor *attn_tensor_1d(attn_tensor *view, int32_t type, const void *data, int64_t n0);

/** Describes a packed row-major array [n0, n1]. Returns `view`. @since 1.0 */
ATTN_API attn_tensor *attn_tensor_2d(attn_tensor *view, int32_t type, const void *data, int64_t n0,
                                     int64_t n1);

/** Describes a packed row-major array [n0, n1, n2]. Returns `view`. @since 1.0 */
ATTN_API attn_tensor *attn_tensor_3d(attn_tensor *view, int32_t type, const void *data, int64_t n0,
                                     int64_t n1, int64_t n2);

/** Describes a packed row-major array [n0, n1, n2, n3]. Returns `view`. @since 1.0 */
ATTN_API attn_tensor *attn_tensor_4d(attn_tensor *view, int32_t type, const void *data, int64_t n0,
                                     int64_t n1, int64_t n2, int64_t n3);

ATTN_END_DECLS

#endif
