#include <tbb/task_arena.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/support/stopwatch.hpp"
#include "io/volumes/volume_file.hpp"
#include "pipeline/finished/region_grower.hpp"
#include "tools/bench/grow_workloads.hpp"
#include "tools/commands/subcommands.hpp"

namespace conestream {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kUsualSide = GrowWorkload::kUsualSide;

struct Options {
  std::string backend;
  int side = kUsualSide;
  bool json = false, no_solids = false;
  std::optional<Command::Path> save;
};

/// Times one request on the CPU, and on the GPU if that is the back end.
Json measure(const std::string& name, const Volume& volume, const GrowRequest& request, BackendKind backend) {
  RegionGrower grower;
  const std::uint64_t voxels = grower.grow(volume, request).voxel_count;
  const auto on_cpu = [&] { return median_ms([&] { grower.grow(volume, request); }); };
  // Rivals take one core seconds, so one call must do.
  const auto once = [&] {
    const Stopwatch watch;
    grower.grow(volume, request);
    return watch.milliseconds();
  };
  Json row{{"name", name},
           {"seed", request.seeds.front()},
           {"against", request.against},
           {"voxels", voxels},
           {"bytes_per_voxel", static_cast<double>(grower.working_bytes()) / volume.grid.voxel_count()},
           {"cpu_ms", on_cpu()},
           {"one_core_ms", tbb::task_arena(1).execute([&] { return request.against.empty() ? on_cpu() : once(); })}};
  if (backend == BackendKind::cuda) {
    const Volume resident = placed_for(backend, volume);
    row["gpu_ms"] = median_ms([&] {
      const std::uint64_t found = grower.grow(resident, request).voxel_count;
      if (found != voxels) throw Error("the GPU found {} voxels, and the CPU {}", found, voxels);
    });
  }
  return row;
}

GrowRequest request_for(const GrowWorkload& workload) {
  return {.seeds = {workload.seed}, .range = GrowWorkload::kRange, .against = workload.rivals};
}

void print_row(const Json& row) {
  const auto time = [&](const char* key) {
    return row.contains(key) ? fmt::format("{:.3f}", row[key].get<double>()) : "-";
  };
  fmt::print("{:<24}{:>11}{:>9}{:>11}{:>11}{:>13.2f}\n", row["name"].get<std::string>(),
             row["voxels"].get<std::uint64_t>(), time("gpu_ms"), time("cpu_ms"), time("one_core_ms"),
             row["bytes_per_voxel"].get<double>());
  std::fflush(stdout);
}

class Benchmark {
 public:
  explicit Benchmark(const Options& options) : options_(options), backend_(choose_backend(options.backend)) {}

  void run() {
    const int side = options_.side;
    report_ = {{"backend", name_of(backend_)},
               {"device", device_name(backend_)},
               {"cpu", device_name(BackendKind::cpu)},
               {"size", side},
               {"range", {GrowWorkload::kRange.lower, GrowWorkload::kRange.upper}}};
    if (!options_.json) {
      fmt::print("Milliseconds in {}^3 float32, threshold and statistics included. CPU: {}\n", side,
                 device_name(BackendKind::cpu));
      fmt::print("{:<24}{:>11}{:>9}{:>11}{:>11}{:>13}\n", "Region", "Voxels", "GPU", "All cores", "One core",
                 "Bytes/voxel");
    }
    run_standard("sphere", solid_workload(side, Solid::sphere, 240.0 * side / kUsualSide));
    run_standard("serpentine", serpentine_workload(side));
    const GrowWorkload noise = noise_workload(side);
    run_standard("noise", noise);
    run_variants(noise);
    run_standard("rivals_spine", spine_workload(side));
    run_standard("rivals_sphere", jointed_sphere_workload(side));
    if (!options_.no_solids) run_solids();
    if (options_.json) fmt::print("{}\n", report_.dump(2));
  }

 private:
  void record(const char* section, const Json& row) {
    report_[section].push_back(row);
    if (!options_.json) print_row(row);
  }

  void run_standard(const std::string& name, const GrowWorkload& workload) {
    if (options_.save) write_volume(*options_.save / (name + ".nii"), workload.volume);
    const Json row = measure(name, workload.volume, request_for(workload), backend_);
    report_[name + "_ms"] = row[backend_ == BackendKind::cuda ? "gpu_ms" : "cpu_ms"];
    record(workload.rivals.empty() ? "standard" : "rivals", row);
  }

  void run_variants(const GrowWorkload& noise) {
    GrowRequest request = request_for(noise);
    request.connectivity = 26;
    record("variants", measure("noise, 26 neighbours", noise.volume, request, backend_));
    request = request_for(noise);
    const int side = options_.side, first = std::min(noise.seed[0], side / 2);
    request.box = {{first, side / 4, side / 4}, {first + side / 2 - 1, side * 3 / 4 - 1, side * 3 / 4 - 1}};
    record("variants", measure("noise, box of an eighth", noise.volume, request, backend_));
  }

  void run_solids() {
    for_each_solid(options_.side, [&](Solid solid, const GrowWorkload& workload) {
      record("solids", measure(std::string(name_of(solid)), workload.volume, request_for(workload), backend_));
    });
  }

  const Options& options_;
  BackendKind backend_;
  Json report_;
};

}  // namespace

void add_bench_grow(Command bench) {
  const auto options = std::make_shared<Options>();
  Command command = bench.subcommand("grow", "Time region growing");
  command.option("--json", &options->json, "Print JSON");
  command.option("--size", &options->side, "The volume's side in voxels").one_of({"64", "128", "256", "512", "1024"});
  command.option("--no-solids", &options->no_solids, "Leave out the cubes, cylinders and spheres of rising size");
  command.option("--save", &options->save, "Write the standard volumes and those with rivals into this folder")
      .shown_as("DIR");
  command.backend_option(options->backend);
  command.on_run([options] { Benchmark(*options).run(); });
}

}  // namespace conestream
