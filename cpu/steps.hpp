#pragma once

namespace conestream {
struct ElementStep;
}

namespace conestream::cpu {

void apply(const ElementStep& step);

}  // namespace conestream::cpu
