# Writes OUTPUT from server/cli/version.cpp.in, and leaves it untouched if it would be the same.
# Usage: cmake -DVERSION=1.2.3 -DCOMMIT=[HASH] -DOUTPUT=FILE -P write_version.cmake
cmake_minimum_required(VERSION 3.22)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
set(git_folder "${root}/.git")

# Sets COMMIT to the first seven digits of the hash that `text` starts with, unless it is set.
function(consider text)
  string(REPEAT "[0-9a-f]" 7 digits)
  if(COMMIT STREQUAL "" AND text MATCHES "^${digits}")
    set(COMMIT ${CMAKE_MATCH_0} PARENT_SCOPE)
  endif()
endfunction()

# Sets `line` to the first line of a file that matches, or to nothing.
function(read_line file pattern)
  set(found "")
  if(EXISTS "${file}")
    file(STRINGS "${file}" found REGEX "${pattern}" ENCODING UTF-8 LIMIT_COUNT 1)
  endif()
  set(line "${found}" PARENT_SCOPE)
endfunction()

set(given "${COMMIT}")
set(COMMIT "")
consider("${given}")
if(COMMIT STREQUAL "" AND NOT given STREQUAL "")
  message(FATAL_ERROR "MJPEGD_COMMIT is '${given}': give what `git rev-parse HEAD` prints")
endif()

read_line("${root}/cmake/archived-commit" ".")
consider("${line}")

# With the folder named, git does not look upward and find another project's repository.
if(EXISTS "${git_folder}")
  execute_process(COMMAND git "--git-dir=${git_folder}" rev-parse --verify --quiet HEAD
    OUTPUT_VARIABLE answer ERROR_QUIET)
  consider("${answer}")
endif()

# The image's build has no git, and of .git only the files that .dockerignore lets through.
read_line("${git_folder}/HEAD" ".")
consider("${line}")
if(line MATCHES "^ref: (.+)")
  set(branch "${CMAKE_MATCH_1}")
  read_line("${git_folder}/${branch}" ".")
  consider("${line}")
  string(REGEX REPLACE "[].+$()|]" "\\\\\\0" escaped "${branch}")
  read_line("${git_folder}/packed-refs" " ${escaped}$")
  consider("${line}")
endif()

if(COMMIT STREQUAL "")
  set(COMMIT unknown)
endif()
configure_file("${root}/server/cli/version.cpp.in" "${OUTPUT}" @ONLY)
