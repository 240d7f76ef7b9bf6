#pragma once

#include <functional>
#include <string_view>

#include "pipeline/finished/renderer.hpp"
#include "transport/api/exchange.hpp"

/// Reads what a request says of its picture, and has it made. Faults get an InputError that names the parameter.
namespace conestream {

/// Whether a slice is to be a thick one, which is much more work.
bool asks_for_slab(const ApiRequest& request);

/// A layer of voxels, by default the middle axial one, or else the plane of `center`, `right` and `down`.
Image<float> requested_slice(const ApiRequest& request, Renderer& renderer, const ScaledVolume& source);

/// The same of a mask: 255 inside it, and 0 outside.
Image<std::uint8_t> requested_slice(const ApiRequest& request, Renderer& renderer, const Mask& mask);

Camera camera_of(const ApiRequest& request);

/// `find_region` is given each region's id as the request spells it.
Scene scene_of(const ApiRequest& request, const std::function<Region(std::string_view)>& find_region);

/// For a volume whose values are per millimetre.
ScaledVolume in_hounsfield_units(const ApiRequest& request, const Volume& volume);

}  // namespace conestream
