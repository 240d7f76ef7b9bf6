#pragma once

#include <functional>
#include <memory>

#include "pipeline/stream/reconstructor.hpp"

namespace conestream {

using ReconstructorMaker = std::function<std::shared_ptr<Reconstructor>(const Setup&, BackendKind)>;
std::shared_ptr<Reconstructor> make_live_reconstructor(const Setup& setup, BackendKind backend);

/// The reconstructor of one configuration, kept from scan to scan. It is replaced when the back end changes.
class Engine {
 public:
  /// The reconstructor is made by use(), or else by the first begin().
  Engine(std::shared_ptr<const Setup> setup, BackendKind backend, ReconstructorMaker make);

  BackendKind backend() const { return backend_; }
  const std::shared_ptr<Reconstructor>& reconstructor() const { return reconstructor_; }

  /// Makes a new reconstructor. Call it between scans.
  void use(BackendKind backend);

  /// Lets go of a GPU that has failed, so that the next begin() is on the CPU.
  void leave_gpu();

  /// Opens a scan on the reconstructor. Throws an InputError if the flat field is unusable.
  void begin(const std::shared_ptr<const FlatField>& flat_field);

  /// Whether a scan would leave this frame out. Without a flat that cannot be told, and the answer is no.
  bool would_discard(const Frame& frame) const;

 private:
  std::shared_ptr<const Setup> setup_;
  BackendKind backend_;
  ReconstructorMaker make_;
  std::shared_ptr<Reconstructor> reconstructor_;
  std::shared_ptr<const FlatField> applied_;  ///< The one that the reconstructor has.
};

}  // namespace conestream
