#include "calib/nonlinear_fit.hpp"

#include <Eigen/Cholesky>
#include <unsupported/Eigen/LevenbergMarquardt>

namespace conestream {
namespace {

class Problem : public Eigen::DenseFunctor<double> {
 public:
  Problem(const Residuals& residuals, const std::vector<double>& start)
      : DenseFunctor(static_cast<int>(start.size()), static_cast<int>(residuals(start).size())),
        residuals_(residuals) {}

  int operator()(const InputType& unknowns, ValueType& result) const {
    result = ValueType::Map(residuals_({unknowns.begin(), unknowns.end()}).data(), values());
    return 0;
  }

  /// Eigen's own differences scale their step by the unknown, which fails for one that is nearly 0.
  int df(const InputType& unknowns, JacobianType& jacobian) const {
    constexpr double kStep = 1e-5;
    ValueType here, there;
    (*this)(unknowns, here);
    for (int index = 0; index < inputs(); ++index) {
      (*this)(unknowns + kStep * InputType::Unit(inputs(), index), there);
      jacobian.col(index) = (there - here) / kStep;
    }
    return 0;
  }

 private:
  const Residuals& residuals_;
};

}  // namespace

std::vector<double> fit_nonlinear(const Residuals& residuals, const std::vector<double>& start) {
  Problem problem(residuals, start);
  Eigen::VectorXd unknowns = Eigen::VectorXd::Map(start.data(), std::ssize(start));
  Eigen::LevenbergMarquardt<Problem> solver(problem);
  solver.setFtol(1e-6);
  solver.minimize(unknowns);
  return {unknowns.begin(), unknowns.end()};
}

std::vector<double> standard_errors(const Residuals& residuals, const std::vector<double>& fitted) {
  const Problem problem(residuals, fitted);
  Eigen::MatrixXd jacobian(problem.values(), problem.inputs());
  problem.df(Eigen::VectorXd::Map(fitted.data(), std::ssize(fitted)), jacobian);
  const Eigen::LDLT<Eigen::MatrixXd> information(jacobian.transpose().lazyProduct(jacobian));
  std::vector<double> errors(fitted.size());
  for (int index = 0; index < problem.inputs(); ++index) {
    const Eigen::VectorXd covariances =
        information.solve(Eigen::VectorXd(Eigen::VectorXd::Unit(problem.inputs(), index)));
    errors[index] = std::sqrt(covariances[index]);
  }
  return errors;
}

}  // namespace conestream
