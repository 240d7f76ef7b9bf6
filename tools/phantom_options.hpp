#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/setup/fwd.hpp"
#include "simulator/phantom.hpp"
#include "tools/command.hpp"

namespace conestream {

struct PlacedPhantom {
  Phantom phantom;
  double size_mm = 0;
};

/// What `simulate` scans, and where that lies.
struct PhantomOptions {
  std::string name = "chest";
  std::optional<double> size_mm;
  double shift_mm = 0, tilt_deg = 0;
  bool with_truth = false;

  void add_to(Command command);

  /// A CT goes into the middle of the scanner, at its true size unless the options give another.
  PlacedPhantom place_in(const Setup& setup) const;

  /// Writes beads.csv or implants.csv if the phantom has such things, and truth.nii if that was asked for.
  void write_truth(const PlacedPhantom& placed, const Setup& setup, const std::filesystem::path& folder) const;
};

}  // namespace conestream
