#include "transport/api/service_api.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/support/text.hpp"
#include "service/monitor/live_preview.hpp"
#include "service/monitor/upright.hpp"
#include "service/store/store_queue.hpp"
#include "transport/api/grow_request.hpp"
#include "transport/api/metrics.hpp"
#include "transport/api/picture_requests.hpp"

namespace conestream {
namespace {

constexpr int kScansListed = 100, kMostScansListed = 10'000;

ApiReply json_reply(std::string text, int status = 200) { return {.status = status, .body = std::move(text)}; }

ApiReply region_reply(const GrownRegion& grown) { return json_reply(region_document(grown)); }
ApiReply file_reply(std::filesystem::path path) {
  return {.type = "application/octet-stream", .file = std::move(path)};
}

}  // namespace

ServiceApi::ServiceApi(ServiceFacts facts, ScanService& service, const Receipts& receipts, const ScanMonitor& monitor,
                       ScanLibrary& library, MaskListener on_mask_saved)
    : facts_(std::move(facts)),
      service_(service),
      receipts_(receipts),
      monitor_(monitor),
      library_(library),
      on_mask_saved_(std::move(on_mask_saved)) {}

ApiReply ServiceApi::answer(const ApiRequest& request) {
  try {
    return route(request);
  } catch (const NotFound& error) {
    return error_reply(404, error.what());
  } catch (const InputError& error) {
    return error_reply(400, error.what());
  } catch (const std::exception& error) {
    return error_reply(500, error.what());
  }
}

ApiReply ServiceApi::route(const ApiRequest& request) {
  const std::vector<std::string_view> steps = words_of(request.path, "/");
  const auto is = [&](std::string_view method, std::string_view pattern) {
    const auto fits = [](std::string_view step, std::string_view wanted) { return wanted == "*" || step == wanted; };
    return request.method == method && std::ranges::equal(steps, words_of(pattern, "/"), fits);
  };
  const std::string id(steps.size() > 1 ? steps[1] : "");
  const auto result = [&] {
    return ResultName{id, request.choice("result", {ScanResult::kQuick, ScanResult::kRefined}) == 1};
  };

  if (is("GET", "state")) return json_reply(state());
  if (is("GET", "health")) return health();
  if (is("GET", "ready")) return readiness(request);
  if (is("GET", "holdings/*")) return holding(id);
  if (is("GET", "deliveries/*")) return delivery(request, id);
  if (is("GET", "metrics"))
    return {200, "text/plain; version=0.0.4", metrics_document(facts_.backend, monitor_.state())};
  if (is("GET", "frame")) return frame(request);
  if (is("GET", "worklist")) return worklist_reply(request, worklist_);

  if (is("GET", "live/*/slice")) return live_slice(request, id);
  if (is("POST", "live/*/abort")) return abort(id);

  if (is("GET", "scans")) return list(request);
  if (is("GET", "scans/*")) return json_reply(scan_document(library_, monitor_, result()));
  if (is("GET", "scans/*/slice")) return slice(request, volume_of(result()));
  if (is("GET", "scans/*/mip")) return heavy([&] { return maximum_intensity(request, volume_of(result())); });
  if (is("GET", "scans/*/rendering")) return heavy([&] { return rendering(request, result()); });
  if (is("GET", "scans/*/measures") || is("POST", "scans/*/measures")) return measures(request, result(), "");
  if (is("PUT", "scans/*/measures/*") || is("DELETE", "scans/*/measures/*")) {
    return measures(request, result(), steps[3]);
  }
  if (is("GET", "scans/*/files/*")) return file_reply(library_.file(result(), std::string(steps[3])));
  if (is("GET", "scans/*/implants")) return heavy([&] { return implants(result()); });
  if (is("POST", "scans/*/store")) return store_reply(id, library_, store_);
  if (is("POST", "scans/*/regions")) {
    return heavy([&] { return region_reply(library_.grow(result(), parse_grow_request(request.body))); });
  }

  if (is("GET", "regions/*")) return region_reply(region_of(id));
  if (is("GET", "regions/*/slice")) return mask_slice(request, region_of(id).region.mask);
  if (is("GET", "regions/*/surface")) return heavy([&] { return surface(request, region_of(id).region); });
  if (is("POST", "regions/*/save")) return save(request, region_of(id));

  throw NotFound("the API has no {} {}", request.method, in_quotes(request.path));
}

ApiReply ServiceApi::heavy(const std::function<ApiReply()>& work) {
  if (facts_.backend != BackendKind::cpu || !monitor_.state().live) return work();
  ApiReply reply;
  ration_.run([&] { reply = work(); });
  return reply;
}

ApiReply ServiceApi::health() const {
  const ServiceState state = monitor_.state();
  const std::string fault = state.alerts.empty() ? state.write_error() : state.alerts.front();
  return fault.empty() ? json_reply(health_document(state)) : error_reply(503, fault);
}

ApiReply ServiceApi::readiness(const ApiRequest& request) const {
  const auto named = request.query.find("protocol");
  const Readiness found = named == request.query.end() ? monitor_.readiness() : monitor_.readiness(named->second);
  return json_reply(readiness_document(found), found.ready() ? 200 : 503);
}

ApiReply ServiceApi::holding(const std::string& name) const {
  if (const std::optional<ScanHolding> held = monitor_.holding(name))
    return json_reply(holding_document(library_, *held));
  throw NotFound("the service holds nothing of a scan {}", in_quotes(name));
}

ApiReply ServiceApi::delivery(const ApiRequest& request, const std::string& token) const {
  const bool search = request.whole_number("search", 0, 1) == 1;
  return json_reply(delivery_document(facts_, receipts_, monitor_, library_, token, search));
}

ApiReply ServiceApi::frame(const ApiRequest& request) const {
  const std::optional<LatestFrame> latest = monitor_.state().frame;
  if (!latest) throw NotFound("no projection has arrived yet");
  return picture_reply(request, frame_picture(*latest));
}

ApiReply ServiceApi::live_slice(const ApiRequest& request, std::string_view number) {
  const LiveScan live = live_scan(number);
  const int views_done = live.views_done();
  // Backprojection waits while the picture is made.
  if (asks_for_slab(request)) throw InputError("a live scan has only thin slices: leave 'thickness_mm' out");
  Image<float> values;
  const auto look = [&](const ScaledVolume& sum) { values = requested_slice(request, live_renderer_, sum); };
  if (!with_live_volume(monitor_, live.number, look)) throw NotFound("scan number {} has no partial volume", number);
  ApiReply reply = picture_reply(request, std::move(values));
  reply.headers["X-Views-Done"] = std::to_string(views_done);
  return reply;
}

ApiReply ServiceApi::abort(std::string_view number) {
  service_.request_abort(live_scan(number).number);
  return json_reply("{}", 202);
}

ApiReply ServiceApi::mask_slice(const ApiRequest& request, const Mask& mask) {
  const auto work = [&] { return picture_reply(request, requested_slice(request, renderer_, mask)); };
  return asks_for_slab(request) ? heavy(work) : work();
}

ApiReply ServiceApi::save(const ApiRequest& request, const GrownRegion& grown) {
  const Volume mask = to_volume(grown.region.mask);
  library_.require_scan_of(grown);
  const std::string file = library_.save_mask(grown.source.id, mask);
  if (on_mask_saved_) on_mask_saved_(grown.source.id, mask);
  const auto named = request.query.find("label");
  const auto dicom =
      library_.save_segmentation(grown.source, file, mask, named == request.query.end() ? "" : named->second);
  if (!dicom) return json_reply(json_text({{"file", file}}));
  if (store_) store_->send_mask(library_.folder({grown.source.id}), *dicom);
  return json_reply(json_text({{"file", file}, {"dicom", *dicom}}));
}

ApiReply ServiceApi::slice(const ApiRequest& request, const ScaledVolume& source) {
  const auto work = [&] { return picture_reply(request, requested_slice(request, renderer_, source)); };
  return asks_for_slab(request) ? heavy(work) : work();
}

ApiReply ServiceApi::maximum_intensity(const ApiRequest& request, const ScaledVolume& source) {
  return picture_reply(request, renderer_.maximum_intensity(source, camera_of(request)));
}

ApiReply ServiceApi::rendering(const ApiRequest& request, const ResultName& name) {
  ScaledVolume source = volume_of(name);
  if (library_.report(name).value("unit", "") != "HU") source = in_hounsfield_units(request, source.volume);
  const Scene scene = scene_of(request, [&](std::string_view number) {
    GrownRegion grown = region_of(number);
    if (grown.source.id != name.id || grown.source.is_refined != name.is_refined) {
      throw InputError("region {} was grown on another volume", number);
    }
    library_.require_scan_of(grown);
    if (grown.region.mask.location != source.volume.location) {
      throw NotFound("region {} must be grown again, for its volume has moved", number);
    }
    return std::move(grown.region);
  });
  return picture_reply(request, renderer_.rendering(source, camera_of(request), scene));
}

ApiReply ServiceApi::measures(const ApiRequest& request, const ResultName& name, std::string_view measure_id) {
  const ScaledVolume source = volume_of(name);
  const std::filesystem::path folder = library_.folder({name.id});  // Both results have the same measures.
  const auto outcome = [&] {
    if (request.method == "POST") return measure_book_.add(folder, parse_measure_text(request.body));
    if (request.method == "PUT") return measure_book_.replace(folder, measure_id, parse_measure_text(request.body));
    if (request.method == "DELETE") return measure_book_.remove(folder, measure_id);
    return MeasureBook::read(folder);
  };
  return json_reply(measures_document(outcome(), source.volume, renderer_));
}

ApiReply ServiceApi::surface(const ApiRequest& request, const Region& region) {
  return picture_reply(request, renderer_.shaded(region, camera_of(request)));
}

ApiReply ServiceApi::list(const ApiRequest& request) const {
  const int limit = request.whole_number("limit", 1, kMostScansListed).value_or(kScansListed);
  return json_reply(list_document(library_, monitor_, limit));
}

ApiReply ServiceApi::implants(const ResultName& name) {
  return json_reply(json_text({{"implants", library_.implants(name)}}));
}

ScaledVolume ServiceApi::volume_of(const ResultName& name) {
  Volume volume = library_.volume(name);
  if (!volume.data) throw no_volume(name);
  return {std::move(volume)};
}

GrownRegion ServiceApi::region_of(std::string_view number) const {
  int value = 0;
  std::from_chars(number.data(), number.data() + number.size(), value);
  if (std::to_string(value) != number) throw NotFound("there is no region {}", in_quotes(number));
  return library_.region(value);
}

LiveScan ServiceApi::live_scan(std::string_view number) const {
  std::optional<LiveScan> live = monitor_.state().live;
  if (!live || std::to_string(live->number) != number) throw NotFound("scan number {} is not live", in_quotes(number));
  return std::move(*live);
}

}  // namespace conestream
