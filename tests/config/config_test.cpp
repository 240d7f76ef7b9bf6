#include "config/config.hpp"

#include <fmt/format.h>

#include "config/rewrite.hpp"
#include "io/files/file.hpp"
#include "io/images/image_file.hpp"
#include "io/volumes/volume_file.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/with_files.hpp"

namespace conestream {
namespace {

using test::is_refused_with;
using ::testing::Each;
using ::testing::ElementsAre;

constexpr std::string_view kCircle =
    "  source_to_axis_mm: 500\n  source_to_detector_mm: 750\n  views: 3\n  step_deg: 40\n";

class Config : public test::WithFiles {
 protected:
  /// `detector` starts on line 5.
  std::filesystem::path file(std::string_view detector, std::string_view geometry = kCircle,
                             std::string_view rest = "") const {
    return put("knee.yaml", fmt::format("detector:\n  columns: 8\n  rows: 6\n  pixel_mm: [1.5, 1.2]\n{}geometry:\n{}"
                                        "volume:\n  size: [4, 4, 2]\n  voxel_mm: 0.5\n{}",
                                        detector, geometry, rest));
  }

  static auto loading(const std::filesystem::path& path) {
    return [path] { load_config(path); };
  }

  static void expect_near(const Pose& a, const Pose& b) {
    EXPECT_LT(norm(a.source - b.source) + norm(a.center - b.center), 1e-5);
    EXPECT_LT(norm(a.column_step - b.column_step) + norm(a.row_step - b.row_step), 1e-5);
  }
};

TEST_F(Config, HasDefaults) {
  const auto setup = load_config(file(""));
  EXPECT_EQ(setup.protocol, "knee");
  EXPECT_EQ(setup.detector.values, Values::intensity);
  EXPECT_TRUE(setup.detector.flat_field.flat.empty());
  EXPECT_THAT(setup.geometry.angles_deg, ElementsAre(0, 40, 80));
  EXPECT_EQ(setup.volume.grid.origin, (Vec3{-0.75, -0.75, -0.25}));
  EXPECT_EQ(setup.filter.window, Window::hann);
  EXPECT_TRUE(setup.corrections.truncation);
}

TEST_F(Config, ReadsEveryKey) {
  std::filesystem::create_directory(folder / "darks");
  write_image(folder / "darks/1.tif", to_frame(Image<float>(8, 6, 10)));
  write_image(folder / "darks/2.tif", to_frame(Image<float>(8, 6, 10.5)));
  put("bad.xml", "<BadPixelMap SizeX='8' SizeY='6'><BadPixel X='7' Y='1'/></BadPixelMap>");
  put("angles.csv", "Angle\r\n5\r\n7,5\r\n");
  const auto setup = load_config(
      file("  dark: darks\n  flat: 0100\n  flat_dose: 2\n  bad_pixels: bad.xml\n  air_region: [0, 1, 2, 3]\n"
           "  transpose: yes\n  flip_rows: true\n  binning: 2\n",
           "  source_to_axis_mm: 500\n  source_to_detector_mm: 750\n  offset_mm: [3, -4]\n  roll_deg: 2\n"
           "  angles_deg: angles.csv\n",
           "  center_mm: [1, 2, 3]\n  water_per_mm: 2e-2\n  mask_outside: false\nprotocol: fast\n"
           "filter: {window: Shepp-Logan, cutoff: .5}\nstream: {idle_timeout_s: 3}\n"
           "corrections: {truncation: false, rings: true, beam_hardening: [1, 0.1]}\n"));
  EXPECT_THAT(setup.detector.flat_field.dark.pixels, Each(10.25));
  EXPECT_THAT(setup.detector.flat_field.flat.pixels, Each(100));
  EXPECT_EQ(setup.detector.flat_field.dose, 2);
  EXPECT_EQ(setup.detector.bad_pixels.at(7, 1), 1);
  EXPECT_EQ(setup.detector.air_region->height, 3);
  EXPECT_EQ(setup.detector.binning, 2);
  expect_near(setup.geometry.poses.at(1), pose_on({500, 750, {3, -4}, 2}, 7.5, {1.5, 1.2}, {true, false, true}));
  EXPECT_EQ(setup.volume.grid.center(), (Vec3{1, 2, 3}));
  EXPECT_EQ(setup.volume.water_per_mm, 0.02);
  EXPECT_FALSE(setup.volume.mask_outside);
  EXPECT_EQ(setup.protocol, "fast");
  EXPECT_EQ(setup.filter.window, Window::shepp_logan);
  EXPECT_EQ(setup.filter.cutoff, 0.5);
  EXPECT_EQ(setup.idle_timeout_s, 3);
  EXPECT_TRUE(setup.corrections.rings && !setup.corrections.truncation);
  EXPECT_THAT(setup.corrections.beam_hardening, ElementsAre(1, 0.1));
}

TEST_F(Config, NamesTheLineAndTheCause) {
  write_image(folder / "small.tif", to_frame(Image<float>(6, 8, 1)));
  const std::pair<const char*, const char*> cases[] = {
      {"  transpos: true\n", "Did you mean transpose?"},
      {"  rows: 6\n", "repeated from line 3"},
      {"  flat: .nan\n", ".nan"},
      {"  flat_dose: 0,5\n", "no comma"},
      {"  binning: 1.5\n", "whole number"},
      {"  binning: 4\n", "from 1 to 3"},
      {"  transpose: maybe\n", "neither true nor false"},
      {"  flat:\n", "value is missing"},
      {"  flat: small.tif\n", "6x8"},
      {"  flat: 5\n  dark: 9\n", "swapped"},
      {"  flat: 5\n  values: line_integrals\n", "contradicts"},
      {"  air_region: [6, 0, 3, 1]\n", "beyond"},
      {"  air_region: &a [*a, *a, *a, *a]\n", "single value"},
      {"  open_field: [0, 2, 8, 5]\n", "beyond"},
      {"  doses: [1, 2]\n", "2 doses for the geometry's 3 views"},
      {"  doses: [1, 0, 2]\n", "out of range"},
      {"  saturation: 9\n  dark: 9\n", "not above detector.dark"},
      {"  lag: [0.01, 0.5]\n", "pairs of a share and a decay"},
      {"  lag: [[0.01, 1]]\n", "from 0 to 0.9999"},
      {"  lag: [[0.3, 0.5], [0.3, 0.9]]\n", "add up to 0.6"},
      {"  flat: a: b\n", "not valid YAML"},
      {"  flat:\u00a0a: b: c\n", "no-break spaces"},
  };
  for (const auto& [lines, cause] : cases) {
    EXPECT_THAT(loading(file(lines)), is_refused_with("knee.yaml, line 5", cause)) << lines;
  }
}

TEST_F(Config, NamesAPastedDottedKeyAndAFolder) {
  EXPECT_THAT(loading(file("", kCircle, "corrections.rings: true\n")), is_refused_with("under 'corrections:'"));
  EXPECT_THAT(loading(file("").parent_path()), is_refused_with("it is a folder"));
}

TEST_F(Config, RefusesAGeometryThatIsIncompleteOrContradictory) {
  const std::string circle(kCircle);
  EXPECT_THAT(loading(file("", "  views: 3\n")), is_refused_with("source_to_axis_mm", "required"));
  EXPECT_THAT(loading(file("", circle + "  angles_deg: [0, 1, 2]\n")), is_refused_with("step_deg", "angles_deg"));
  EXPECT_THAT(loading(file("", circle + "  vectors: v.txt\n")), is_refused_with("contradicts geometry.vectors"));
  EXPECT_THAT(loading(file("", circle, "---\nfilter: {}\n")), is_refused_with("second YAML document"));
}

TEST_F(Config, PoseFilesDescribeTheUprightPicture) {
  const Circle circle{500, 750, {7, -4}, 3};
  const Pose upright = pose_on(circle, 40, {1.2, 1.5});
  const auto text = [](Vec3 a) { return fmt::format("{} {} {} ", a.x, a.y, a.z); };
  put("vectors", text(upright.source) + text(upright.center) + text(upright.column_step) + text(upright.row_step));
  for (const double scale : {1e-6, -3.0}) {
    const auto column = [&](Vec3 a) {
      return scale * coordinates(a, upright.column_step, upright.row_step, upright.pixel(0, 0, 6, 8) - upright.source);
    };
    std::string matrix;
    for (int row = 0; row < 3; ++row) {
      for (const Vec3 a : {Vec3{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, -upright.source}) {
        matrix += fmt::format("{} ", column(a)[row]);
      }
      matrix += '\n';
    }
    put("matrices", matrix);
    for (const char* key : {"vectors", "matrices"}) {
      const auto setup = load_config(
          file("  transpose: true\n  flip_columns: true\n", fmt::format("  {0}: {0}\n  nominal_deg: [41]\n", key)));
      expect_near(setup.geometry.poses.at(0), pose_on(circle, 40, {1.5, 1.2}, {true, true, false}));
      EXPECT_THAT(setup.geometry.angles_deg, ElementsAre(41));
    }
  }
}

TEST_F(Config, RefusesPosesThatCannotBeRight) {
  const std::pair<const char*, const char*> cases[] = {
      {"0 -500 0  0 250 0  1 0 0  0 0 -1", "pixel_mm"},
      {"0 -500 0  0 250 0  1.5 0 0  1.2 0 0", "degenerate"},
      {"0 -500 0  0 250 0  1.5 0 0  0.2 0 -1.18", "not 90"},
      {"0 -500 0  0 250 0  1.5 0 0  0 0", "a view has 12"},
  };
  for (const auto& [numbers, cause] : cases) {
    put("v.txt", numbers);
    EXPECT_THAT(loading(file("", "  vectors: v.txt\n")), is_refused_with("v.txt, line 1", cause));
  }
  put("m.txt", "0 0 0 0 0 0 0 0 0 0 0 0");
  EXPECT_THAT(loading(file("", "  matrices: m.txt\n")), is_refused_with("m.txt, line 1", "degenerate"));
}

TEST_F(Config, RtkRowsRunUpwardsFromTheImagesOrigin) {
  put("g.xml",
      "<RTKThreeDCircularGeometry><Projection><GantryAngle>90</GantryAngle>"
      "<Matrix>0 0 750 0  0 -750 0 0  1 0 0 -500</Matrix></Projection></RTKThreeDCircularGeometry>");
  const auto expected = [](double u, double v) {
    return pose_on({500, 750, {u, -v}}, 90, {1.5, 1.2}, {.flip_rows = true});
  };
  const Geometry centered = load_config(file("", "  rtk: g.xml\n")).geometry;
  expect_near(centered.poses.at(0), expected(0, 0));
  EXPECT_THAT(centered.angles_deg, ElementsAre(90));
  expect_near(load_config(file("", "  rtk: g.xml\n  rtk_origin_mm: [0, 0]\n")).geometry.poses.at(0), expected(5.25, 3));
  write_volume(folder / "p.mha",
               Volume::zeros(Grid::centered({8, 6, 1}, {1.5, 1.2, 1}, {2, 1, 0}), PixelType::float32));
  expect_near(load_config(file("", "  rtk: g.xml\n"), folder / "p.mha").geometry.poses.at(0), expected(2, 1));
}

TEST_F(Config, AnyStatedRefineSectionTurnsItOn) {
  const auto refine = [&](std::string_view text) { return load_config(file("", kCircle, text)).refine; };
  EXPECT_EQ(refine(""), RefineSettings{});
  EXPECT_EQ(refine("refine: false\n"), RefineSettings{.enabled = false});
  for (const char* on : {"refine: true\n", "refine:\n", "refine: {}\n"})
    EXPECT_EQ(refine(on), RefineSettings{.enabled = true});
  EXPECT_EQ(refine("refine: {iterate: false, motion: true}\n"), (RefineSettings{true, false, 1, true}));
}

TEST_F(Config, ATubeHasOneVoltageOrOneAView) {
  put("kv.csv", "view;kV\n0;80\n1;90,5\n2;100\n");
  EXPECT_EQ(load_config(file("", kCircle, "beam: {kv: 110}\n")).beam, (BeamSettings{{}, {110}, {{"Al", 2.5}}, {}, 1}));
  EXPECT_EQ(load_config(file("", kCircle, "beam:\n  kv: kv.csv\n  filtration:\n    Al: 3\n    copper: 0.1\n")).beam,
            (BeamSettings{{}, {80, 90.5, 100}, {{"Al", 3}, {"copper", 0.1}}}));
}

TEST_F(Config, ASpectrumIsReadAsProgramsAndPeopleSaveIt) {
  for (const char* text :
       {"kev,photons\n20,0\n40,2.5\n60,1\n", "Tube A\r\nPhotons;Energy (keV)\r\n2,5;40\r\n1;60\r\n",
        "E\tFluence\n0\t0\n40\t2.5\n60\t1\n",
        "# spekpy version: 2.5.4\n# Tube Voltage: 60 [kVp]; Target: W\n4.0e+01;2.5;0\n6.0e+01;1;0.5\n",
        ("**** INPUTS ****\nkVp [kV] hvMIN [keV] Dhv [keV]\n60  6  1\n**** CALCULATED SPECTRUM ****\n"
         "Energy[keV]  N[keV cm^2 mAs]^-1 @ 1 meter\n40  2.5\n60  1\n")}) {
    put("tube.txt", text);
    EXPECT_THAT(load_config(file("", kCircle, "beam: {spectrum: tube.txt}\n")).beam.spectrum,
                ElementsAre(SpectrumLine{40, 2.5}, SpectrumLine{60, 1}))
        << text;
  }
}

TEST_F(Config, ABeamThatCannotBeIsRefused) {
  put("swapped.txt", "0.1 40\n0.7 50\n0.2 60\n");
  put("wide.txt", "1 40 2\n2 50 3\n");
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"beam: {scatter: 0.2}", "give spectrum or kv"},
           {"beam: {kv: 90, spectrum: [[50, 1]]}", "contradicts beam.spectrum"},
           {"beam: {spectrum: [[50, 1]], filtration: {Al: 1}}", "it goes with beam.kv"},
           {"beam: {spectrum: [[50000, 1]]}", "not eV"},
           {"beam: {spectrum: [[0.05, 1]]}", "not MeV"},
           {"beam: {spectrum: [[50, -1]]}", "-1 photons"},
           {"beam: {spectrum: swapped.txt}", "line 3: the first column falls"},
           {"beam: {spectrum: wide.txt}", "Head those two columns"},
           {"beam: {kv: 110 kV}", "with no unit"},
           {"beam: {kv: 110000}", "from 20 to 450"},
           {"beam: {kv: [80, 90]}", "2 voltages for the geometry's 3 views"},
           {"beam: {kv: 90, filtration: 3}", "like {Al: 3, Cu: 0.1}"},
           {"beam: {kv: 90, filtration: {Alu: 3}}", "unknown material 'Alu'"},
           {"beam: {kv: 90, filtration: {Al: 3, Al: 1}}", "repeated"},
           {"beam: {kv: 90, filtration: {Cu: 100}}", "no photons get through"},
           {"beam: {kv: 90, scintillator: {CsI: 600}}", "out of range"},
           {"beam: {kv: 90, scatter: 25}", "from 0 to 1"},
           {"refine: maybe", "neither true nor false"},
           {"refine: {enabled: false}", "unknown key"},
           {"refine: {iterate: false, smoothing: 2}", "contradicts 'iterate: false'"}}) {
    EXPECT_THAT(loading(file("", kCircle, text)), is_refused_with(cause)) << text;
  }
}

TEST_F(Config, ARewriteKeepsTheBeam) {
  put("kv.txt", "80 90 100");
  put("out/empty", "");
  const auto path = file("", kCircle, "refine: false\nbeam: {kv: kv.txt, scintillator: {CsI: 0.6}}\n");
  ConfigRewrite rewrite(path, folder / "out/b.yaml");
  rewrite.set("beam", "filtration", std::vector<Layer>{{"Al", 3}, {"Cu", 0.1}});
  rewrite.write();
  EXPECT_EQ(load_config(folder / "out/b.yaml").beam,
            (BeamSettings{{}, {80, 90, 100}, {{"Al", 3}, {"Cu", 0.1}}, Layer{"CsI", 0.6}}));
}

TEST_F(Config, ARewriteChangesOnlyWhatIsAsked) {
  const auto path = put("a.yaml",
                        "# Room 3\ngeometry:\n    roll_deg: 0   # by eye\n    offset_mm:\n    - 0\n    - 1\n\n"
                        "    # planned\n    views: 3\n\n# Sharp\nfilter: {window: cosine}\n");
  ConfigRewrite rewrite(path, path);
  rewrite.set("geometry", "roll_deg", 1e-5);
  rewrite.set("geometry", "offset_mm", std::vector{0.1 + 0.2, 1.0});
  rewrite.set("geometry", "first_deg", 4);
  rewrite.remove("geometry", "views");
  rewrite.set("filter", "cutoff", 0.5);
  rewrite.set("stream", "idle_timeout_s", 2);
  rewrite.write();
  EXPECT_EQ(read_text_file(path),
            "# Room 3\ngeometry:\n    roll_deg: 1.0e-05   # by eye\n    offset_mm: [0.3, 1]\n\n    # planned\n"
            "    first_deg: 4\n\n# Sharp\nfilter:\n  window: cosine\n  cutoff: 0.5\nstream:\n  idle_timeout_s: 2\n");
}

TEST_F(Config, RemovingFromAnAbsentSectionChangesNothing) {
  const auto path = file("");
  const std::string before = read_text_file(path);
  ConfigRewrite rewrite(path, path);
  rewrite.remove("corrections", "beam_hardening");
  rewrite.write();
  EXPECT_EQ(read_text_file(path), before);
}

TEST_F(Config, ARewriteElsewhereStillFindsItsFiles) {
  write_image(folder / "flat #1.tif", to_frame(Image<float>(8, 6, 77)));
  const auto poses = put("out/poses: new.txt", "0 -400 0  0 250 0  1.5 0 0  0 0 -1.2");
  ConfigRewrite rewrite(file("  flat: 'flat #1.tif'\n  dark: 5\n"), folder / "out/b.yaml");
  rewrite.clear("geometry");
  rewrite.set_path("geometry", "vectors", poses);
  rewrite.write();
  const auto setup = load_config(folder / "out/b.yaml");
  EXPECT_THAT(setup.detector.flat_field.flat.pixels, Each(77));
  EXPECT_EQ(setup.geometry.poses.at(0).source.y, -400);
}

TEST_F(Config, ARewriteLeavesAnAliasItsOldValue) {
  const auto path = file("", std::string(kCircle) + "  roll_deg: &one 1\n", "filter:\n  cutoff: *one\n");
  ConfigRewrite rewrite(path, path);
  rewrite.set("geometry", "roll_deg", 0.5);
  rewrite.write();
  EXPECT_EQ(load_config(path).geometry.circle->roll_deg, 0.5);
  EXPECT_EQ(load_config(path).filter.cutoff, 1);
}

}  // namespace
}  // namespace conestream
