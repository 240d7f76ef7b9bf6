#pragma once

#include "stages/implants/tube.hpp"

/// Other bright things have round stretches too. These tests tell them from screws, rods and wires.
namespace conestream {

/// Whether a trace is long enough, and as even in width and value as something that was turned on a lathe.
bool is_long_and_even(const HounsfieldField& field, const Trace& trace);

/// Whether the tube is a plate's rim beside its holes, or a plate's waist between them.
bool is_part_of_plate(const HounsfieldField& field, const Tube& tube);

/// Whether it is bright only along its axis, as a tooth is whose root has a filling.
bool is_filled_root(const HounsfieldField& field, const Tube& tube);

}  // namespace conestream
