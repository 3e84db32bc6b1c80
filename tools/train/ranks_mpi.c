/* Ranks over MPI. Its default error handler ends the job, as mpirun does when any rank exits or is
 * killed before ranks_finish(), so no call here has a failure to handle. */
#include <mpi.h>

#include "base/common.h"
#include "train/ranks.h"

enum {
    CHUNK = 1 << 22 /* Elements in a message: counts are ints, and MPI buffers each message. */
};

struct ranks ranks_start(void)
{
    int provided = 0;
    struct ranks ranks = {0};
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.own);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks.count);
    return ranks;
}

void ranks_finish(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* No rank leaves while rank 0 is still saving. */
    MPI_Finalize();
}

void ranks_sum_floats(float *values, int64_t count)
{
    for (int64_t done = 0; done < count; done += CHUNK)
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)lesser(CHUNK, count - done), MPI_FLOAT,
                      MPI_SUM, MPI_COMM_WORLD);
}

void ranks_sum_doubles(double *values, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void ranks_broadcast(struct buffer *bytes)
{
    int64_t size = (int64_t)bytes->size;
    MPI_Bcast(&size, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
    bytes->size = 0;
    char *data = buffer_reserve(bytes, (size_t)size);
    for (int64_t done = 0; done < size; done += CHUNK)
        MPI_Bcast(data + done, (int)lesser(CHUNK, size - done), MPI_BYTE, 0, MPI_COMM_WORLD);
    bytes->size = (size_t)size;
    data[size] = '\0';
}
