# Each folder of src/, and of src/hudi/, is one static library, a "layer".

add_custom_target(lowtide_precompiled_headers)

# A precompiled header that many targets share. Sources still include what they use.
function(lowtide_precompile name)
  add_library(${name} OBJECT ${PROJECT_SOURCE_DIR}/cmake/precompiled.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
  target_precompile_headers(${name} PRIVATE ${ARGN})
  add_dependencies(lowtide_precompiled_headers ${name})
  # Clang's header holds absolute paths, so ccache must not hand it to another clone.
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  endif()
endfunction()

set(LOWTIDE_COMMON_HEADERS
  <algorithm> <array> <atomic> <chrono> <condition_variable> <expected> <filesystem> <fstream>
  <functional> <map> <memory> <mutex> <optional> <random> <ranges> <set> <span> <string> <thread>
  <unordered_map> <unordered_set> <variant> <vector>
  <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
set(LOWTIDE_ARROW_HEADERS
  <arrow/api.h> <arrow/compute/api.h> <arrow/io/api.h>
  <parquet/arrow/reader.h> <parquet/arrow/writer.h> <parquet/metadata.h>)
lowtide_precompile(lowtide_pch_common ${LOWTIDE_COMMON_HEADERS})
lowtide_precompile(lowtide_pch_arrow ${LOWTIDE_COMMON_HEADERS} ${LOWTIDE_ARROW_HEADERS})
# For the layers that loop over no files or rows. They compile in half the time at this level.
lowtide_precompile(lowtide_pch_cold ${LOWTIDE_COMMON_HEADERS})
target_compile_options(lowtide_pch_cold PRIVATE $<$<CONFIG:Release>:-Og>)

# With CMAKE_UNITY_BUILD, the sources of one folder are compiled together, a dozen at most.
function(lowtide_group_sources target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "/(src|tests)/.*\\.cpp$")
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    list(LENGTH members_${group} count)
    list(APPEND members_${group} ${source})
    math(EXPR part "${count} / 12")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group}_${part})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# Sets `folder` to the folder of src/ that holds `layer`, and `place` to its index in LOWTIDE_ORDER.
function(lowtide_place_of layer folder place)
  string(REGEX REPLACE "/.*" "" top ${layer})
  list(FIND LOWTIDE_ORDER ${top} index)
  if(index EQUAL -1)
    message(FATAL_ERROR "src/${top} has no place in LOWTIDE_ORDER")
  endif()
  set(${folder} ${top} PARENT_SCOPE)
  set(${place} ${index} PARENT_SCOPE)
endfunction()

function(lowtide_check_order layer)
  lowtide_place_of(${layer} folder place)
  list(FIND LOWTIDE_ORDER commands commands)
  foreach(used IN LISTS ARGN)
    lowtide_place_of(${used} used_folder used_place)
    if(used_place GREATER place)
      message(FATAL_ERROR "${layer} may not use ${used}, which comes after it in LOWTIDE_ORDER")
    elseif(used_folder IN_LIST LOWTIDE_FORMATS AND used_place LESS place AND place LESS commands)
      message(FATAL_ERROR "${layer} may not use the format ${used}; go through lake")
    endif()
  endforeach()
endfunction()

# A source in no layer would escape the checks.
function(lowtide_check_every_source_has_a_layer)
  get_property(layers GLOBAL PROPERTY LOWTIDE_LAYERS)
  list(JOIN layers "|" layers)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.h)
  list(FILTER sources EXCLUDE REGEX "^(${layers})/")
  if(sources)
    message(FATAL_ERROR "In no layer: ${sources}")
  endif()
endfunction()

# lowtide_layer(NAME [ARROW | COLD] [USES layer...] [TESTS_USE layer...] [LINKS library...])
# A layer may include headers only from itself and from what it USES, directly or not.
# Its tests, and those of the layers that use it, also get TESTS_USE.
function(lowtide_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ARROW;COLD" "" "USES;TESTS_USE;LINKS")
  lowtide_check_order(${name} ${arg_USES})
  string(MAKE_C_IDENTIFIER lowtide_${name} target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
  list(FILTER sources EXCLUDE REGEX "/(cli/main|commands/spelling)\\.cpp$")
  add_library(${target} STATIC ${sources})
  lowtide_group_sources(${target})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
                                  PRIVATE ${arg_LINKS})

  set(allowed ${name})
  foreach(used IN LISTS arg_USES)
    string(MAKE_C_IDENTIFIER lowtide_${used} used)
    get_target_property(inherited ${used} LOWTIDE_ALLOWED)
    list(APPEND allowed ${inherited})
    target_link_libraries(${target} PUBLIC ${used})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set(for_tests ${name})
  foreach(used IN LISTS arg_USES arg_TESTS_USE)
    string(MAKE_C_IDENTIFIER lowtide_${used} used)
    get_target_property(inherited ${used} LOWTIDE_FOR_TESTS)
    list(APPEND for_tests ${inherited})
  endforeach()
  list(REMOVE_DUPLICATES for_tests)
  set_target_properties(${target} PROPERTIES LOWTIDE_FOR_TESTS "${for_tests}")
  set_target_properties(${target} PROPERTIES LOWTIDE_ALLOWED "${allowed}")
  list(JOIN allowed "|" allowed)
  add_custom_command(TARGET ${target} PRE_LINK VERBATIM
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/${name} -DALLOWED=${allowed}
            -P ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  lowtide_place_of(${name} folder place)
  list(FIND LOWTIDE_ORDER commands commands)
  if(place LESS commands)
    add_custom_command(TARGET ${target} PRE_LINK VERBATIM
      COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/${name}
              -DFLAGS=${CMAKE_CURRENT_SOURCE_DIR}/commands/flags.h
              -P ${PROJECT_SOURCE_DIR}/cmake/check_flags.cmake)
  endif()

  if(arg_ARROW)
    target_link_libraries(${target} PUBLIC
      Arrow::arrow_shared ArrowCompute::arrow_compute_shared Parquet::parquet_shared)
    target_precompile_headers(${target} REUSE_FROM lowtide_pch_arrow)
  elseif(arg_COLD)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
    target_precompile_headers(${target} REUSE_FROM lowtide_pch_cold)
  else()
    target_precompile_headers(${target} REUSE_FROM lowtide_pch_common)
  endif()
  if(arg_COLD)
    set_property(GLOBAL APPEND PROPERTY LOWTIDE_COLD_OBJECTS $<TARGET_OBJECTS:${target}>)
  else()
    set_property(GLOBAL APPEND PROPERTY LOWTIDE_HOT_OBJECTS $<TARGET_OBJECTS:${target}>)
  endif()
  set_property(GLOBAL APPEND PROPERTY LOWTIDE_LAYERS ${name})
endfunction()
