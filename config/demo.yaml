# A small scanner that a laptop's CPU reconstructs in seconds.
detector:
  columns: 320
  rows: 288
  pixel_mm: 1.3
  values: intensity
  dark: 1000
  flat: 41000
geometry:
  source_to_axis_mm: 785
  source_to_detector_mm: 1200
  views: 300
  first_deg: 0
  step_deg: 1.2
volume:
  size: [256, 256, 208]
  voxel_mm: 1.0
  water_per_mm: 0.02
