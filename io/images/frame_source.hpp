#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/frame.hpp"
#include "io/images/frame_order.hpp"

namespace conestream {

/// The frames in a folder of 2D images, or in one stack file.
class FrameSource {
 public:
  /// `angles` are given for a scan, whose order matters.
  explicit FrameSource(const std::filesystem::path& path, const std::optional<ViewAngles>& angles = {});
  ~FrameSource();

  int count() const;

  /// False if the order rests on names that do not count the frames, such as times.
  bool is_order_certain() const;

  /// May be called from several threads at once. Throws an InputError that names the file.
  Frame read(int index) const;

  /// The frame's file, and its page in a stack, for messages.
  std::string name(int index) const;

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace conestream
