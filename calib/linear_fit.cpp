#include "calib/linear_fit.hpp"

#include <Eigen/Cholesky>

namespace conestream {

LinearFit::LinearFit(int unknowns) : normal_matrix_(unknowns * unknowns), right_side_(unknowns) {}

void LinearFit::add(std::span<const double> terms, double target, double weight) {
  const std::size_t count = right_side_.size();
  for (std::size_t i = 0; i < count; ++i) {
    const double weighted = weight * terms[i];
    right_side_[i] += weighted * target;
    for (std::size_t j = i; j < count; ++j) normal_matrix_[i * count + j] += weighted * terms[j];
  }
}

std::vector<double> LinearFit::solve() const {
  const auto count = std::ssize(right_side_);
  const Eigen::MatrixXd lower = Eigen::MatrixXd::Map(normal_matrix_.data(), count, count);
  const Eigen::VectorXd unknowns = lower.ldlt().solve(Eigen::VectorXd::Map(right_side_.data(), count));
  return {unknowns.begin(), unknowns.end()};
}

}  // namespace conestream
