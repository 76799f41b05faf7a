lowtide_layer(base)

lowtide_layer(cost USES base LINKS Arrow::arrow_shared)

lowtide_layer(storage USES cost LINKS ${AWSSDK_LINK_LIBRARIES})

lowtide_layer(format USES base LINKS ZLIB::ZLIB OpenSSL::Crypto Crc32c::crc32c xxhash)

lowtide_layer(table ARROW USES storage format)

lowtide_layer(scan ARROW USES table)

lowtide_layer(services ARROW USES table)

lowtide_layer(write ARROW USES services LINKS simdjson::simdjson)

lowtide_layer(bucket ARROW USES table LINKS EXPAT::EXPAT)

lowtide_layer(usage ARROW USES storage LINKS simdjson::simdjson)

lowtide_layer(catalog USES storage LINKS ${AWSSDK_LINK_LIBRARIES})

lowtide_layer(audit USES services bucket usage)

lowtide_layer(spread USES audit)

lowtide_layer(report USES audit scan write)

lowtide_layer(cli USES report catalog spread)

lowtide_layer(api ARROW USES cli)

set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS LOWTIDE_VERSION="${PROJECT_VERSION}")

# The one library. It shows only what api/lowtide.h declares.
add_library(lowtide_shared SHARED ${PROJECT_SOURCE_DIR}/cmake/precompiled.cpp)
target_link_libraries(lowtide_shared PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,lowtide_api>)
target_link_options(lowtide_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map
  INTERFACE LINKER:-rpath-link,${LOWTIDE_ENVIRONMENT}/lib)
target_include_directories(lowtide_shared
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
target_compile_features(lowtide_shared INTERFACE cxx_std_17)
set_target_properties(lowtide_shared PROPERTIES OUTPUT_NAME lowtide EXPORT_NAME lowtide
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_executable(lowtide api/main.cpp)
target_link_libraries(lowtide PRIVATE lowtide_shared)
set_target_properties(lowtide PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;${CMAKE_INSTALL_RPATH}")
