# A mobile C-arm for surgery: a short scan of 200 degrees.
# `conestream calibrate` replaces dark, flat and the ideal circle with what it measures.
detector:
  columns: 1248
  rows: 960
  pixel_mm: 0.308
  values: intensity
  dark: 1000
  flat: 41000
geometry:
  source_to_axis_mm: 785
  source_to_detector_mm: 1200
  views: 496
  first_deg: 0
  step_deg: 0.40404
volume:
  size: [512, 512, 512]
  voxel_mm: 0.5
  water_per_mm: 0.02
