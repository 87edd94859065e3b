# Writes OUTPUT, which defines SYMBOL as a digest of the files that OUTPUT.list names. It leaves
# OUTPUT untouched if that would be the same.
# Usage: cmake -DSYMBOL=NAME -DSANITIZE=[LIST] -DOUTPUT=FILE -P write_digest.cmake
cmake_minimum_required(VERSION 3.22)

# Code with a sanitizer can't be loaded into a program without it.
set(digests "${SANITIZE}")
file(READ "${OUTPUT}.list" sources)
foreach(source ${sources})
  file(SHA256 "${source}" digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
namespace mjpegd {
extern const char @SYMBOL@[];
const char @SYMBOL@[] = "@digest@";
}  // namespace mjpegd
]])
