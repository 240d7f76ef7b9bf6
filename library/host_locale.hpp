#pragma once

#include <clocale>
#include <filesystem>

/// ITK reads and writes a header's numbers as the locale has them, and a program with windows usually sets the user's.
namespace conestream::detail {

/// Gives this thread the C locale while it lasts.
class PlainLocale {
 public:
  PlainLocale();
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale();

 private:
  locale_t before_;
};

/// MetaImage headers go through C++ streams, whose locale no thread can have to itself. Throws an InputError if the
/// process's would spoil the one at `path`.
void check_stream_locale(const std::filesystem::path& path);

}  // namespace conestream::detail
