#include "pipeline/stream/stage_dump.hpp"

#include "core/error.hpp"
#include "io/images/image_file.hpp"
#include "pipeline/backend_factory.hpp"
#include "stages/survey/frame_survey.hpp"

namespace conestream {
namespace {

template <class Function>
Frame drawn(int columns, int rows, const Function& pixel) {
  Image<float> image(columns, rows);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) image.at(column, row) = pixel(column, row);
  }
  return to_frame(std::move(image));
}

}  // namespace

void dump_stages(const std::filesystem::path& folder, const Setup& setup, BackendKind kind, int view,
                 const Frame& frame, std::optional<double> dose) {
  if (std::error_code error; !std::filesystem::create_directories(folder, error) && error) {
    throw InputError("cannot make the folder {}: {}", folder.string(), error.message());
  }
  const Grid& grid = setup.volume.grid;
  const ScanPlan plan(setup);
  const PixelTables tables(setup.detector, water_curve_of(setup.corrections));
  const auto backend = make_backend(kind, plan, {.batch_views = 1});
  const auto buffer = backend->allocate_host(plan.layout().frame_bytes());
  ViewPlan view_plan = plan.plan_view(view);
  view_plan.panel_rows = {0, plan.layout().binned_rows - 1};
  const BatchView staged = stage_frame(frame, survey_frame(frame, tables, dose).correction(setup.detector.binning),
                                       tables, view_plan, buffer.get());
  backend->set_pixel_tables(tables);
  backend->begin(plan.slabs().front());
  const ViewTrace trace = backend->trace(staged);
  backend->backproject(0);
  const Volume volume = to_host(*backend, backend->sum());

  // The back ends fuse some stages. What lies between those comes from the functions that they call.
  const ViewLayout& layout = plan.layout();
  const PixelCorrection correction = tables.correction();
  const Image<float> raw = to_image(frame);
  const ImageView integrals{trace.line_integrals.pixels.data(), layout.binned_columns, layout.binned_rows};
  const Rectification& rectification = staged.plan.rectification;
  const auto write = [&](const char* name, const Frame& image) { write_image(folder / name, image); };
  write("0-raw.tif", to_frame(raw));
  write("1-dark-and-gain.tif", drawn(raw.columns, raw.rows, [&](int column, int row) {
          const int pixel = row * raw.columns + column;
          return tables.gains()[pixel].gain > 0 ? correction.normalized(raw.pixels.data(), pixel) : 0;
        }));
  write("2-bad-pixels.tif", drawn(raw.columns, raw.rows, [&](int column, int row) {
          return correction.repaired(raw.pixels.data(), row * raw.columns + column);
        }));
  write("3-line-integrals.tif", to_frame(trace.line_integrals));
  write("4-rectified.tif", drawn(layout.columns, layout.rows, [&](int column, int row) {
          return staged.plan.open_columns(row, layout.columns).contains(column)
                     ? rectification.sample(integrals, column, row)
                     : 0;
        }));
  write("5-extended-and-weighted.tif", drawn(layout.padded_columns, layout.rows, [&](int column, int row) {
          return trace.weighted.at((column + layout.columns + layout.padding()) % layout.padded_columns, row);
        }));
  write("6-filtered.tif", to_frame(trace.filtered));
  write("7-backprojected.tif", drawn(grid.size[0], grid.size[1], [&](int i, int j) {
          return volume.voxels<float>()[grid.offset(i, j, grid.size[2] / 2)];
        }));
}

}  // namespace conestream
