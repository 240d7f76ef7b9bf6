# The scanner of `conestream demo`: a small C-arm behind a grid, whose scans a laptop's CPU refines in seconds.
detector:
  columns: 320
  rows: 208
  pixel_mm: 1.3
  values: intensity
  dark: 1000
  flat: 41000
geometry:
  source_to_axis_mm: 785
  source_to_detector_mm: 1200
  views: 206
  first_deg: -102
  step_deg: 1
beam:
  kv: 110
  filtration: {Al: 3, Cu: 0.1}
  scatter: 0.25
volume:
  size: [256, 256, 160]
  voxel_mm: 1.0
  water_per_mm: 0.02
