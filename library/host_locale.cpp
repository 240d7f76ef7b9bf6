#include "library/host_locale.hpp"

#include <locale>

#include "core/error.hpp"
#include "io/files/file.hpp"

namespace conestream::detail {
namespace {

locale_t c_locale() {
  static const locale_t made = newlocale(LC_ALL_MASK, "C", nullptr);
  return made;
}

}  // namespace

PlainLocale::PlainLocale() : before_(uselocale(c_locale())) {}
PlainLocale::~PlainLocale() { uselocale(before_); }

void check_stream_locale(const std::filesystem::path& path) {
  const std::locale global;
  const auto& numbers = std::use_facet<std::numpunct<char>>(global);
  if (!extension_of(path).starts_with(".mh") || (numbers.decimal_point() == '.' && numbers.grouping().empty())) return;
  throw InputError("{}: std::locale::global() would spoil the numbers of a MetaImage header: save as NIfTI or NRRD",
                   path.string());
}

}  // namespace conestream::detail
