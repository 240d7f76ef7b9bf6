#pragma once

#include <gtest/gtest.h>

#include "pipeline/backend_choice.hpp"

namespace conestream::test {

/// Runs each test on both back ends, and skips visibly without a GPU.
class OnBothBackends : public ::testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override {
    if (GetParam() != BackendKind::cuda) return;
    if (const auto obstacle = why_no_cuda()) GTEST_SKIP() << "no GPU: " << *obstacle;
  }
};

}  // namespace conestream::test

#define RUN_ON_BOTH_BACKENDS(suite)                                                                                 \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(conestream::BackendKind::cpu, conestream::BackendKind::cuda), \
                           [](const auto& test) { return std::string(name_of(test.param)); })
