/* One parameter: its shape, and the only copy of its value. */
#ifndef ATTN_PARAMETERS_PARAMETER_H
#define ATTN_PARAMETERS_PARAMETER_H

#include "kernels/operand.h"

/* What a parameter is for, which decides how it is first drawn. */
enum role {
    ROLE_MATRIX,
    ROLE_RECURRENT,
    ROLE_SCORE_MATRIX,
    ROLE_SCORE_VECTOR,
    ROLE_EMBEDDING,
    ROLE_POSITIONS,
    ROLE_BIAS,
    ROLE_GAIN,
    ROLE_SHIFT /* A norm's bias. */
};

/* Another framework's name for a parameter, or for `parts` stacked ones of which this is `part`. */
struct alias {
    const char *name;
    int part, parts;
};

enum {
    MAX_ALIASES = 2
};

struct parameter_spec {
    enum role role;
    int rank;
    int64_t shape[3];
    int64_t fan_in;
    bool packed;       /* Whether products read it, as x W^T. */
    bool follows_relu; /* Whether x is a ReLU's output. Then `split` is 0. */
    int64_t split;     /* If not 0, the rows before and from this one are packed apart. */
    struct alias aliases[MAX_ALIASES]; /* They stand for the name given to parameter_add(). */
};

struct parameter {
    struct object object;
    struct parameter_spec spec;
    int64_t rows, columns; /* [shape[0], the rest], or one row for a vector. */
    const struct weight_format *format;
    float *words;     /* As parameter_operand() says if it is packed, and else row after row. */
    float *scales;    /* One for each row, and for the panels' padding, if the format has them. */
    uint64_t version; /* Counts changes; 0 if it was never set. */
    _Atomic(void *) coarse; /* An object that a search made from some version of it, or NULL. */
    void *storage;          /* The object that holds the words. */
};

/* A parameter with no storage yet, or NULL. */
struct parameter *parameter_create(struct parameter_spec spec);

/* The rows that its storage has room for: whole panels, if it is packed. */
int64_t padded_rows(const struct parameter *parameter);

/* The words that its storage takes: whole cache lines. */
int64_t storage_words(const struct parameter *parameter);

/* Lays the parameter out from `words` on, in the object `storage`, which it retains. */
void parameter_place(struct parameter *parameter, void *storage, float *words);

/* Whether it takes its table's precision. The others stay float32, and are read in place. */
static inline bool can_narrow(const struct parameter *parameter)
{
    return parameter->spec.packed || parameter->spec.role == ROLE_EMBEDDING;
}

/* A packed view of the parameter's shape over `data`. */
attn_tensor parameter_view(const struct parameter *parameter, const float *data);

/* Copy rows out or in, from row `first` on. Whole panels move fastest. Writing does not count a
 * change, so that threads can share the rows. To a narrow format, it overwrites `rows`. */
void parameter_read(const struct parameter *parameter, int64_t first, struct matrix rows);
void parameter_write(struct parameter *parameter, int64_t first, struct matrix rows);

/* The same for the rows' words, as a file has them. */
void parameter_read_words(const struct parameter *parameter, int64_t first, struct matrix words);
void parameter_write_words(struct parameter *parameter, int64_t first, struct matrix words);

/* The scale of a row, or NULL if the format has none. Those up to the split, or the end, follow. */
float *scale_of(const struct parameter *parameter, int64_t row);

/* Rows pass through a buffer a block at a time. This gives the block from row `first`: whole
 * panels, and small enough to stay in the cache. */
struct matrix parameter_block(const struct parameter *parameter, int64_t first, float *buffer);

/* The size of that buffer. */
int64_t block_floats(const struct parameter *parameter);

/* Between parameters of one shape, in any formats, through such a buffer. */
void parameter_copy(struct parameter *to, const struct parameter *from, float *buffer);

/* W^T, as the right factor of x W^T: the packed rows from `first`, which is 0 or the split. */
struct operand parameter_operand(const struct parameter *parameter, int64_t first, int64_t rows);

/* Some columns of W as a plain matrix in scratch memory, for a backward pass. */
struct matrix parameter_columns(struct worker *worker, const struct parameter *parameter,
                                int64_t first, int64_t count);

#endif
