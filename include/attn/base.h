/** @file
 * Versions, statuses and the names of the handles.
 */
#ifndef ATTN_BASE_H
#define ATTN_BASE_H

#include <stddef.h>
#include <stdint.h>

#define ATTN_VERSION_MAJOR 1
#define ATTN_VERSION_MINOR 2
#define ATTN_VERSION_PATCH 0

#ifdef __GNUC__
#define ATTN_API __attribute__((visibility("default")))
#else
#define ATTN_API
#endif

#ifdef __cplusplus
#define ATTN_BEGIN_DECLS extern "C" {
#define ATTN_END_DECLS }
#else
#define ATTN_BEGIN_DECLS
#define ATTN_END_DECLS
#endif

ATTN_BEGIN_DECLS

typedef struct attn_attention attn_attention;
typedef struct attn_cell attn_cell;
typedef struct attn_context attn_context;
typedef struct attn_decoder attn_decoder;
typedef struct attn_embedding attn_embedding;
typedef struct attn_encoder attn_encoder;
typedef struct attn_engine attn_engine;
typedef struct attn_file attn_file;
typedef struct attn_gradients attn_gradients;
typedef struct attn_hypotheses attn_hypotheses;
typedef struct attn_linear attn_linear;
typedef struct attn_memory attn_memory;
typedef struct attn_model attn_model;
typedef struct attn_norm attn_norm;
typedef struct attn_parameters attn_parameters;
typedef struct attn_search attn_search;
typedef struct attn_state attn_state;
typedef struct attn_tape attn_tape;
typedef struct attn_trainer attn_trainer;

/** One of attn_status_code. Later releases may add codes: treat any but ATTN_OK as a failure. */
typedef int32_t attn_status;

enum attn_status_code {
    ATTN_OK = 0,
    ATTN_INVALID_ARGUMENT = 1,
    ATTN_UNSUPPORTED = 2,   /**< Well formed, but this release cannot do it. */
    ATTN_OUT_OF_MEMORY = 3, /**< Memory, or a thread, could not be had. */
    ATTN_IO_ERROR = 4,
    ATTN_BAD_FILE = 5, /**< The file is damaged, or not of the expected kind. */
    ATTN_STALE = 6,    /**< A memory, state or tape is older than its layer's parameters. */
    ATTN_CANCELLED = 7,
    /** A weight, a model's scores, a loss or a gradient was infinite or NaN; nothing was updated.
     */
    ATTN_NOT_FINITE = 8,
    ATTN_QUEUE_FULL = 9 /**< The engine has as many requests as it takes. @since 1.2 */
};

/** The version of the library in use, such as "1.0.0". @since 1.0 */
ATTN_API const char *attn_version(void);

/** Succeeds if the library in use can run a program built against the given version. Pass
 * ATTN_VERSION_MAJOR and ATTN_VERSION_MINOR. @since 1.0 */
ATTN_API attn_status attn_check_version(int32_t major, int32_t minor);

/** A short, static description of a status. @since 1.0 */
ATTN_API const char *attn_status_name(attn_status status);

/** Why the calling thread's last failed call failed; valid until its next failure. Never NULL.
 * @since 1.0 */
ATTN_API const char *attn_last_error(void);

ATTN_END_DECLS

#endif
