// From evidence for single links to their probabilities in a whole alignment.
#ifndef TEXT_RUN_PATHS_H
#define TEXT_RUN_PATHS_H

#include <cstddef>
#include <vector>

namespace attn
{

// A number for each word of one side, by row, with each word of the other.
struct Grid {
    Grid(size_t rows, size_t columns) : rows(rows), columns(columns), cells(rows * columns)
    {
    }

    double *operator[](size_t row)
    {
        return cells.data() + row * columns;
    }

    const double *operator[](size_t row) const
    {
        return cells.data() + row * columns;
    }

    Grid transposed() const;

    size_t rows, columns;
    std::vector<double> cells;
};

// Each row in turn links to one column or to none, and likelier near the column after the last
// link: the hidden Markov model of Vogel, Ney and Tillmann (1996). `evidence` is each link's log
// odds against none. Returns each link's probability over all such paths.
Grid link_probabilities(const Grid &evidence);

} // namespace attn

#endif
