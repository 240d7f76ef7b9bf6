# cmake -DOUTPUT=file.cpp -DFILES="a;b" -P embed.cmake, run in the project's root.
# Defines embedded_file() of tools/embedded_file.hpp.
set(code "#include \"tools/embedded_file.hpp\"\n\nusing namespace std::string_view_literals;\n\n")
string(APPEND code "std::optional<std::string_view> conestream::embedded_file(std::string_view path) {\n")
foreach(path ${FILES})
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND code "  if (path == \"${path}\") return \"${bytes}\"sv;\n")
endforeach()
file(WRITE ${OUTPUT} "${code}  return std::nullopt;\n}\n")
