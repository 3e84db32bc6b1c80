#include "run/paths.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/poll.h"

namespace attn
{
namespace
{

// A jump's weight falls by this for each word that it strays, and has a floor for reorderings.
constexpr double jump_decay = 0.5;
constexpr double jump_floor = 0.01;

void normalize(double *values, size_t count)
{
    double sum = std::accumulate(values, values + count, 0.0);
    std::for_each(values, values + count, [sum](double &value) { value /= sum; });
}

// For each place, the sum of all the values, each weighted as a jump between the two places is.
// The weights are geometric, so one pass each way does it.
std::vector<double> spread(const std::vector<double> &values)
{
    std::vector<double> sums(values.size(),
                             jump_floor * std::accumulate(values.begin(), values.end(), 0.0));
    double reaching = 0;
    for (size_t i = 0; i < values.size(); i++)
        sums[i] += reaching = jump_decay * reaching + values[i];
    reaching = 0;
    for (size_t i = values.size(); i-- > 1;)
        sums[i - 1] += reaching = jump_decay * (reaching + values[i]);
    return sums;
}

// A state is the column that is expected next. A link to column c leads to state c + 1, and no
// link keeps the state. Returns the weight of all the jumps from each state.
std::vector<double> jump_totals(size_t columns)
{
    std::vector<double> ones(columns + 1, 1);
    ones.back() = 0;
    return spread(ones);
}

// Each row's likelihoods: of a link to each column, and last of none.
Grid likelihoods_of(const Grid &evidence)
{
    Grid likelihoods(evidence.rows, evidence.columns + 1);
    for (size_t row = 0; row < evidence.rows; row++) {
        double *first = likelihoods[row];
        double *end = std::copy_n(evidence[row], evidence.columns, first) + 1;
        double most = *std::max_element(first, end);
        std::for_each(first, end, [most](double &value) { value = std::exp(value - most); });
    }
    return likelihoods;
}

} // namespace

Grid Grid::transposed() const
{
    Grid other(columns, rows);
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            other[column][row] = (*this)[row][column];
    return other;
}

// The forward-backward algorithm. Each step is scaled to sum to 1, which cancels in the end.
Grid link_probabilities(const Grid &evidence)
{
    size_t none = evidence.columns;
    size_t states = none + 1;
    std::vector<double> totals = jump_totals(none);
    std::vector<double> leaving(states);
    Grid likelihoods = likelihoods_of(evidence);
    Grid links(evidence.rows, none);
    Grid before(evidence.rows + 1, states); // The weight of the paths up to each row.
    before[0][0] = 1;
    for (size_t row = 0; row < evidence.rows; row++) {
        poll();
        for (size_t state = 0; state < states; state++) {
            before[row + 1][state] = before[row][state] * likelihoods[row][none];
            leaving[state] = before[row][state] / totals[state];
        }
        std::copy_n(spread(leaving).begin(), none, links[row]);
        for (size_t column = 0; column < none; column++)
            before[row + 1][column + 1] += links[row][column] *= likelihoods[row][column];
        normalize(before[row + 1], states);
    }

    std::vector<double> after(states, 1); // The weight of the paths from a row's end on.
    std::vector<double> linked(states);
    for (size_t row = evidence.rows; row-- > 0;) {
        poll();
        for (size_t column = 0; column < none; column++) {
            links[row][column] *= after[column + 1];
            linked[column] = likelihoods[row][column] * after[column + 1];
        }
        std::vector<double> onward = spread(linked);
        for (size_t state = 0; state < states; state++)
            after[state] = onward[state] / totals[state] + likelihoods[row][none] * after[state];
        double all = std::inner_product(after.begin(), after.end(), before[row], 0.0);
        std::for_each(links[row], links[row] + none, [all](double &link) { link /= all; });
        normalize(after.data(), states);
    }
    return links;
}

} // namespace attn
