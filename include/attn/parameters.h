/** @file
 * The table of a layer's or a model's parameters: names, shapes and values.
 */
#ifndef ATTN_PARAMETERS_H
#define ATTN_PARAMETERS_H

#include <attn/tensor.h>

ATTN_BEGIN_DECLS

/* A table belongs to its layer or model and lives as long. Values are float32, copied in and out.
 * They start at zero: set, load or initialize them. Changing one needs exclusive use of the layer,
 * and makes its memories, states and tapes stale. */

enum attn_initialization {
    /** Uniform within 1 / sqrt(fan-in), or 1 / sqrt(hidden) in a cell, as PyTorch's layers are;
     * embeddings N(0, 0.1^2). */
    ATTN_INITIALIZE_UNIFORM = 0,
    /** Bahdanau et al.: recurrent matrices orthogonal, the score's matrices N(0, 0.001^2), its
     * vector and all biases 0, the rest N(0, 0.01^2). */
    ATTN_INITIALIZE_PAPER = 1
};

/** How weight matrices and embeddings are kept. Biases, gains, positions, the activations between
 * layers and all sums stay float32. @since 1.1 */
enum attn_precision {
    ATTN_PRECISION_FLOAT32 = 0,
    /** Half the memory. A product's inputs are rounded to it too. */
    ATTN_PRECISION_BFLOAT16 = 1,
    /** A quarter: integers, and a scale for each row. Inputs are scaled to integers as they come,
     * each row by itself. A row of either that is not finite gives NaN. */
    ATTN_PRECISION_INT8 = 2
};

enum attn_assign_flags {
    ATTN_ALLOW_MISSING = 1, /**< A parameter with no tensor keeps its value. */
    ATTN_ALLOW_EXTRA = 2    /**< A tensor under the prefix that names no parameter is ignored. */
};

/** The number of parameters in the table. @since 1.0 */
ATTN_API int32_t attn_parameters_count(const attn_parameters *parameters);

/** The name of the parameter at `index`, or NULL if there is none. @since 1.0 */
ATTN_API const char *attn_parameters_name(const attn_parameters *parameters, int32_t index);

/** Describes a packed float32 array of the parameter's shape in `view`, with NULL data.
 * @since 1.0 */
ATTN_API attn_status attn_parameters_describe(const attn_parameters *parameters, const char *name,
                                              attn_tensor *view);

/** Copies a parameter into `value`, a float32 array of its shape. @since 1.0 */
ATTN_API attn_status attn_parameters_get(const attn_parameters *parameters, const char *name,
                                         const attn_tensor *value);

/** Sets a parameter from an array of its shape, of any floating-point type. @since 1.0 */
ATTN_API attn_status attn_parameters_set(attn_parameters *parameters, const char *name,
                                         const attn_tensor *value);

/** Sets the whole table from `count` named arrays, or changes nothing.
 *
 * Names that do not start with `prefix` (which may be NULL) are ignored, and the others are read
 * without it. PyTorch's names for the same parameters are understood too, such as `weight_ih` for
 * `weight_ih_l0`, and `in_proj_weight`. A tied parameter may come under any of its names, or as
 * equal copies under several. A missing, extra or misshapen tensor is named in the error. `flags`
 * is a set of attn_assign_flags. @since 1.0 */
ATTN_API attn_status attn_parameters_assign(attn_parameters *parameters, int32_t count,
                                            const char *const *names, const attn_tensor *values,
                                            const char *prefix, uint32_t flags);

/** Draws every parameter by an attn_initialization. The same seed gives the same values.
 * @since 1.0 */
ATTN_API attn_status attn_parameters_initialize(attn_parameters *parameters, int32_t scheme,
                                                uint64_t seed);

/** Keeps the weights in an attn_precision from now on, or changes nothing. Their values are rounded
 * to it, as are those set later, and going back does not restore them. A model is trained only in
 * float32. @since 1.1 */
ATTN_API attn_status attn_parameters_convert(attn_parameters *parameters, int32_t precision);

/** The attn_precision of the table's weights; if a layer in it was converted apart, the narrowest.
 * @since 1.1 */
ATTN_API int32_t attn_parameters_precision(const attn_parameters *parameters);

ATTN_END_DECLS

#endif
