#include "kernels/gemm.h"

#include "core/arithmetic.h"
#include "core/pool.h"
#include "kernels/blas_gemm.h"
#include "kernels/rounding.h"

enum {
    /* A task's block of c. With DEPTH_BLOCK, its operands fit in the second-level cache. */
    ROW_BLOCK = 240,
    COLUMN_BLOCK = 256,
    /* A packed b only streams through the cache, so a's block can be smaller and serve longer. */
    PACKED_ROW_BLOCK = 96,
    PACKED_COLUMN_BLOCK = 512,
    DEPTH_BLOCK = 256,
    NARROW_DEPTH_BLOCK = 512, /* In words. */
    /* A b up to this size is packed once for all the blocks of rows. */
    SHARED_FLOATS = 4 << 20,

    /* With this few rows, a plain b is read too few times to be worth packing. */
    FEW_ROWS = 12,
    /* Skipping zeros pays if at most one word in this many is not. */
    SPARSE_SHARE = 5,
};

/* The library's kernel, for a b that is packed or plain. */
static void own_product(struct worker *worker, struct matrix c, struct operand a, struct operand b,
                        struct matrix start, const float *factors, bool b_is_cold)
{
    FLOAT32_FORMAT->multiply(&(struct product){
        .c = c,
        .depth = operand_columns(a),
        .a = a.stored.data,
        .a_row = a.transposed ? 1 : a.stored.stride,
        .a_step = a.transposed ? a.stored.stride : 1,
        .b = b.panels ? b.panels : b.stored.data,
        .b_step = b.panels ? kernels->panel : b.stored.stride,
        .b_panel = b.panels ? b.panel_stride : kernels->panel,
        .start = start.data,
        .start_stride = start.stride,
        .b_is_cold = b_is_cold,
        .descending = b.descending,
        .wanted = &worker->wanted,
        .factors = factors,
    });
}

void want_soon(struct worker *worker, struct matrix m)
{
    struct wanted *wanted = &worker->wanted;
    if (m.stride == m.columns && m.rows > 0)
        m = matrix_of(m.data, 1, m.rows * m.columns);
    if (wanted->count < MAX_WANTED && m.rows > 0 && m.columns > 0)
        wanted->spans[wanted->count++] = (struct span){.rest = m};
}

/* Settles a product that has an empty axis, and says whether it was one. */
static bool settle_empty(struct matrix c, int64_t depth, struct matrix start)
{
    if (c.rows == 0 || c.columns == 0)
        return true;
    if (depth == 0 && !start.data)
        matrix_clear(c);
    else if (depth == 0 && start.data != c.data)
        matrix_copy(c, start);
    return depth == 0;
}

/* `a` is prepared if b is narrow. */
static struct product product_on_words(struct matrix c, struct matrix a, struct operand b,
                                       struct matrix start)
{
    return (struct product){
        .c = c,
        .depth = words_in(b.format, b.skipped + operand_rows(b)),
        .a = a.data,
        .a_row = a.stride,
        .b = b.panels,
        .b_step = b.input_stride,
        .b_panel = b.panel_stride,
        .start = start.data,
        .start_stride = start.stride,
        .scales = b.scales,
    };
}

/* Floating-point sums go on through c to the same bits, so many rows take a long depth in blocks.
 */
void narrow_product(struct matrix c, struct matrix a, struct operand b, struct matrix start)
{
    struct product p = product_on_words(c, a, b, start);
    int64_t depth = p.depth;
    int64_t block = b.format->has_scales || c.rows <= FEW_ROWS ? depth : NARROW_DEPTH_BLOCK;
    for (int64_t k = 0; k < depth; k += block) {
        p.depth = lesser(block, depth - k);
        p.a = a.data + k * b.format->input_words;
        p.b = b.panels + k * kernels->panel;
        b.format->multiply(&p);
        p.start = c.data;
        p.start_stride = c.stride;
    }
}

void gemm_tile_scaled(struct worker *worker, struct matrix c, struct operand a, struct operand b,
                      struct matrix start, const float *factors)
{
    bool is_own = !always_blas(worker) && operand_columns(a) > 0;
    if (is_own && !is_narrow(b) && (b.panels || !b.transposed)) {
        own_product(worker, c, a, b, start, factors, false);
        return;
    }
    size_t mark = scratch_mark(worker);
    if (is_own && is_narrow(b) && c.rows > 0)
        narrow_product(c, prepare_rows(worker, a, b), b, start);
    else if (is_own && !a.transposed && !start.data)
        kernels->dots(c, a.stored, b.stored);
    else
        gemm(worker, c, a, b, start, NULL);
    scratch_rewind(worker, mark);
    for (int64_t i = 0; factors && i < c.rows; i++)
        kernels->scale(row_of(c, i), row_of(c, i), factors[i], c.columns);
}

struct gemm_job {
    struct matrix c, start;
    struct operand a, b;
    int64_t row_parts, column_parts;
    int32_t *places; /* If not NULL: the lists of a's words that are not zero. */
    int64_t places_row;
    bool turned; /* One thread takes the blocks from last to first. */
};

static struct operand depth_block(struct operand a, int64_t first, int64_t size)
{
    return operand_slice_columns(a, first, lesser(size, operand_columns(a) - first));
}

/* Copies each block of an operand that the kernel would read badly: a transposed a, whose steps are
 * a page apart, and an unpacked b. `next_a` is the block of a that the next task starts with. */
static void blocked_product(struct worker *worker, struct matrix c, struct operand a,
                            struct operand b, struct matrix start, struct operand next_a)
{
    int64_t depth = operand_columns(a);
    bool is_tall = c.rows > FEW_ROWS;
    bool pack_b = !b.panels && (b.transposed || is_tall);
    bool copy_a = a.transposed && c.columns > kernels->panel;
    int64_t block =
        pack_b || copy_a || is_tall ? divide_up(depth, divide_up(depth, DEPTH_BLOCK)) : depth;
    float *panels = pack_b ? scratch(worker, packed_size(block, c.columns), sizeof(float)) : NULL;
    struct matrix a_copy = copy_a ? scratch_lined(worker, c.rows, block) : NO_MATRIX;
    for (int64_t k = 0; k < depth; k += block, start = c) {
        struct operand a_block = depth_block(a, k, block);
        struct operand b_block = operand_slice_rows(b, k, operand_columns(a_block));
        if (copy_a) {
            kernels->copy_transposed(a_copy, a_block.stored);
            a_block = plain(slice_columns(a_copy, 0, operand_columns(a_block)));
        }
        if (is_tall) {
            worker->wanted.count = 0;
            want_soon(worker, (k + block < depth ? depth_block(a, k + block, block)
                                                 : depth_block(next_a, 0, block))
                                  .stored);
        }
        own_product(worker, c, a_block, pack_b ? pack_into(worker, panels, b_block) : b_block,
                    start, NULL, b.panels != NULL);
    }
}

static void list_rows(struct worker *worker, void *context, int64_t first, int64_t end)
{
    const struct gemm_job *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        int32_t *list = job->places + i * job->places_row;
        list[0] = kernels->list_nonzero(list + 1, row_of(job->a.stored, i), job->places_row - 1);
    }
}

/* Lists the first `words` of each row of a. */
static void list_places(struct worker *worker, struct gemm_job *job, int64_t words)
{
    job->places_row = 1 + words;
    job->places = scratch(worker, times(job->c.rows, job->places_row), sizeof *job->places);
    parallel_rows(worker, job->c.rows, words * ELEMENT_COST, list_rows, job);
}

/* With finite weights the sums are the same either way, so the choice may depend on the batch. */
static void find_zeros(struct worker *worker, struct gemm_job *job)
{
    const struct weight_format *format = job->b.format;
    int64_t words = format->input_words * words_in(format, job->b.skipped + operand_rows(job->b));
    list_places(worker, job, words);
    int64_t listed = 0;
    for (int64_t i = 0; i < job->c.rows; i++)
        listed += job->places[i * job->places_row];
    if (listed * SPARSE_SHARE > job->c.rows * words)
        job->places = NULL;
}

struct block {
    int64_t row, rows, column, columns;
};

static struct block block_of(const struct gemm_job *job, int64_t index)
{
    /* Neighbouring tasks share the larger operand's block, and so do the tasks of one thread. */
    if (job->turned)
        index = job->row_parts * job->column_parts - 1 - index;
    bool by_columns = job->c.columns >= job->c.rows;
    int64_t row_part = by_columns ? index % job->row_parts : index / job->column_parts;
    int64_t column_part = by_columns ? index / job->row_parts : index % job->column_parts;
    int64_t panels = divide_up(job->c.columns, kernels->panel);
    int64_t row = job->c.rows * row_part / job->row_parts;
    int64_t column = panels * column_part / job->column_parts * kernels->panel;
    int64_t end = panels * (column_part + 1) / job->column_parts * kernels->panel;
    return (struct block){row, job->c.rows * (row_part + 1) / job->row_parts - row, column,
                          lesser(end, job->c.columns) - column};
}

static void run_block(struct worker *worker, void *context, int64_t index)
{
    const struct gemm_job *job = context;
    struct block at = block_of(job, index);
    struct matrix c = slice_columns(slice_rows(job->c, at.row, at.rows), at.column, at.columns);
    struct matrix start =
        slice_columns(slice_rows(job->start, at.row, at.rows), at.column, at.columns);
    struct operand a = operand_slice_rows(job->a, at.row, at.rows);
    struct operand b = operand_slice_columns(job->b, at.column, at.columns);
    if (job->places) {
        struct product product = product_on_words(c, a.stored, b, start);
        product.places = job->places + at.row * job->places_row;
        product.places_row = job->places_row;
        (b.input_stride ? kernels->multiply_by_input : b.format->multiply_sparse)(&product);
        return;
    }
    if (is_narrow(b)) {
        narrow_product(c, a.stored, b, start);
        return;
    }
    bool is_last = job->row_parts == 1 || index + 1 == job->row_parts * job->column_parts;
    struct block next = is_last ? (struct block){0} : block_of(job, index + 1);
    blocked_product(worker, c, a, b, start, operand_slice_rows(job->a, next.row, next.rows));
}

/* Cuts c into blocks that fit the cache, and whose number the threads divide. */
static void partition(struct gemm_job *job, int64_t threads)
{
    /* An input's weights are one short run, all of which a core fetches if it reads a part. */
    if (job->b.input_stride && job->c.rows >= threads) {
        job->row_parts = greater(threads, job->c.rows / 4);
        job->column_parts = 1;
        return;
    }
    int64_t panels = divide_up(job->c.columns, kernels->panel);
    int64_t width = !job->b.panels            ? COLUMN_BLOCK
                    : job->c.rows <= FEW_ROWS ? 2 * PACKED_COLUMN_BLOCK
                                              : PACKED_COLUMN_BLOCK;
    job->row_parts = divide_up(job->c.rows, job->b.panels ? PACKED_ROW_BLOCK : ROW_BLOCK);
    job->column_parts = divide_up(job->c.columns, width);
    int64_t blocks = job->row_parts * job->column_parts;
    if (blocks % threads == 0 || blocks > 8 * threads)
        return;
    int64_t column_parts = round_up(job->column_parts, threads);
    bool even = panels % column_parts == 0 || panels > 4 * column_parts;
    if (job->c.rows <= FEW_ROWS * threads || (even && job->c.rows <= job->c.columns))
        job->column_parts = lesser(column_parts, panels);
    else
        job->row_parts = lesser(round_up(job->row_parts, threads), job->c.rows);
}

void gemm(struct worker *worker, struct matrix c, struct operand a, struct operand b,
          struct matrix start, const struct rounding *rounding)
{
    int64_t depth = operand_columns(a);
    if (settle_empty(c, depth, start))
        return;
    if (!rounding && belongs_to_blas(worker, c, b)) {
        blas_gemm(worker, c, a, b, start);
        return;
    }
    size_t mark = scratch_mark(worker);
    /* With one row, as in a bias's gradient, rounding b would be all of the work. */
    if (rounding && (b.panels || c.rows > 1))
        b = round_operand(worker, b, rounding);
    struct gemm_job job = {.c = c, .start = start, .a = a, .b = b};
    if (b.input_stride)
        list_places(worker, &job, depth);
    else if (is_narrow(b))
        job.a = plain(prepare_rows(worker, a, b));
    if (b.follows_relu && b.format->multiply_sparse)
        find_zeros(worker, &job);
    if (c.rows > ROW_BLOCK && packed_size(depth, c.columns) <= SHARED_FLOATS)
        job.b = pack_operand(worker, b, rounding);
    /* With few rows, the time goes into reading b. */
    int64_t cost = times(greater(c.rows, 4), times(c.columns, depth));
    partition(&job, threads_for(worker, cost));
    job.turned = b.descending && threads_for(worker, cost) == 1;
    parallel(worker, job.row_parts * job.column_parts, cost, run_block, &job);
    scratch_rewind(worker, mark);
}
