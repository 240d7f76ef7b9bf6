#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/frame.hpp"

namespace conestream {

/// The frames in a folder of 2D images, in natural order, or in one stack file.
class FrameSource {
 public:
  explicit FrameSource(const std::filesystem::path& path);
  ~FrameSource();

  int count() const;

  /// May be called from several threads at once. Throws an InputError that names the file.
  Frame read(int index) const;

  /// The frame's file, and its page in a stack, for messages.
  std::string name(int index) const;

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

/// The mean of every frame. Throws an InputError that names a frame of another size than the first.
Image<float> mean_of(const FrameSource& frames);

}  // namespace conestream
