#include "pipeline/scanner/engine.hpp"

#include <utility>

#include "core/error.hpp"

namespace conestream {

std::shared_ptr<Reconstructor> make_live_reconstructor(const Setup& setup, BackendKind backend) {
  return std::make_shared<Reconstructor>(setup, backend, Reconstructor::Feed::live);
}

Engine::Engine(std::shared_ptr<const Setup> setup, BackendKind backend, ReconstructorMaker make)
    : setup_(std::move(setup)), backend_(backend), make_(std::move(make)) {}

void Engine::use(BackendKind backend) {
  reconstructor_ = make_(*setup_, backend);
  backend_ = backend;
  applied_ = {setup_, &setup_->detector.flat_field};
}

void Engine::leave_gpu() {
  reconstructor_.reset();
  backend_ = BackendKind::cpu;
}

bool Engine::would_discard(const Frame& frame) const {
  const bool can_tell =
      reconstructor_ && (setup_->detector.values == Values::line_integrals || !applied_->flat.empty());
  return can_tell && reconstructor_->would_discard(frame);
}

void Engine::begin(const std::shared_ptr<const FlatField>& flat_field) {
  for (const Finding& finding : flat_field->findings) {
    if (finding.severity == Severity::failed) throw InputError("{}", finding.text);
  }
  if (!reconstructor_) use(backend_);
  if (flat_field != applied_) reconstructor_->set_flat_field(*flat_field);
  applied_ = flat_field;
  reconstructor_->begin();
}

}  // namespace conestream
