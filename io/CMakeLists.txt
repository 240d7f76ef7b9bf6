add_library(conestream_io INTERFACE)
