#pragma once
#include <cstdio>
#include <cstdlib>
#include <string>

#include "pipeline/operators/operators.hpp"
namespace conestream {
inline float tune(const char* n, float d) {
  const char* v = std::getenv((std::string("T_") + n).c_str());
  return v ? std::atof(v) : d;
}
inline void dump(Operators& o, const Volume& v, const char* n) {
  if (const char* d = std::getenv("T_DUMP")) {
    const Volume h = o.to_host(v);
    FILE* f = fopen((std::string(d) + n).c_str(), "wb");
    fwrite(v.grid.size.data(), 4, 3, f);
    fwrite(h.data.get(), 1, h.bytes(), f);
    fclose(f);
  }
}
inline void dump(Operators& o, const ProjectionStack& s, const char* n) {
  dump(o, Volume{{{s.columns, s.rows, s.views()}}, PixelType::float32, s.location, s.data}, n);
}
}  // namespace conestream
