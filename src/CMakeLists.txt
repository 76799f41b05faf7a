# A layer may use only those before it. No format uses another, and only from commands on may a
# layer use a format or spell a flag.
set(LOWTIDE_FORMATS hudi iceberg delta folders)
set(LOWTIDE_ORDER
  base cost storage codec
  lake catalog
  ${LOWTIDE_FORMATS}
  bucket usage
  audit optimize spread report
  commands
  api cli)

lowtide_layer(base LINKS Arrow::arrow_shared Crc32c::crc32c)
target_link_libraries(lowtide_base PUBLIC cereal::cereal)

lowtide_layer(cost USES base LINKS Arrow::arrow_shared)

lowtide_layer(storage USES cost LINKS pugixml::pugixml ${AWSSDK_LINK_LIBRARIES} CURL::libcurl)

lowtide_layer(codec ARROW USES base LINKS isal ZLIB::ZLIB OpenSSL::Crypto Crc32c::crc32c xxhash)

lowtide_layer(lake USES storage)

lowtide_layer(hudi/format USES codec LINKS ZLIB::ZLIB OpenSSL::Crypto Crc32c::crc32c xxhash)

lowtide_layer(hudi/table ARROW USES lake hudi/format LINKS simdjson::simdjson)

lowtide_layer(hudi/scan ARROW USES hudi/table)

lowtide_layer(hudi/services ARROW USES hudi/table)

lowtide_layer(hudi/write ARROW USES hudi/services LINKS simdjson::simdjson)

lowtide_layer(hudi/cluster ARROW USES hudi/scan hudi/write)

lowtide_layer(hudi/recovery COLD USES hudi/services)

lowtide_layer(hudi/audit USES hudi/cluster)

lowtide_layer(hudi/report COLD USES hudi/cluster)

lowtide_layer(hudi/lake USES hudi/recovery hudi/audit hudi/report)

lowtide_layer(catalog COLD USES storage LINKS ${AWSSDK_LINK_LIBRARIES} CURL::libcurl)

lowtide_layer(iceberg USES lake catalog codec)

lowtide_layer(delta ARROW USES lake codec LINKS simdjson::simdjson)

lowtide_layer(folders USES lake)

set(formats folders hudi/lake iceberg delta)

lowtide_layer(bucket ARROW USES lake codec TESTS_USE ${formats}
  LINKS pugixml::pugixml yaml-cpp::yaml-cpp)

lowtide_layer(usage ARROW USES lake codec TESTS_USE hudi/table LINKS simdjson::simdjson ZLIB::ZLIB)

lowtide_layer(audit USES bucket usage)

lowtide_layer(optimize COLD USES audit)

lowtide_layer(spread USES optimize)

lowtide_layer(report COLD USES optimize)

lowtide_layer(commands COLD USES ${formats} report catalog spread)

lowtide_layer(api ARROW USES commands)

lowtide_layer(cli COLD USES api)

lowtide_check_every_source_has_a_layer()

# base/setting.h declares Spelling and commands/ defines it, so whatever links base links this.
add_library(lowtide_spelling STATIC commands/spelling.cpp)
target_include_directories(lowtide_spelling PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lowtide_spelling PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_precompile_headers(lowtide_spelling REUSE_FROM lowtide_pch_common)
target_link_libraries(lowtide_base INTERFACE lowtide_spelling)

set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS LOWTIDE_VERSION="${PROJECT_VERSION}")

# The one library. It shows only what api/lowtide.h declares.
add_library(lowtide_shared SHARED ${PROJECT_SOURCE_DIR}/cmake/precompiled.cpp)
# The linker keeps the first copy of each template, so the fully optimised layers come first.
get_property(hot GLOBAL PROPERTY LOWTIDE_HOT_OBJECTS)
get_property(cold GLOBAL PROPERTY LOWTIDE_COLD_OBJECTS)
target_link_libraries(lowtide_shared PRIVATE ${hot} ${cold} lowtide_cli)
target_link_options(lowtide_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map
  INTERFACE LINKER:-rpath-link,${LOWTIDE_ENVIRONMENT}/lib)
target_include_directories(lowtide_shared
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
target_compile_features(lowtide_shared INTERFACE cxx_std_17)
set_target_properties(lowtide_shared PROPERTIES OUTPUT_NAME lowtide EXPORT_NAME lowtide
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_executable(lowtide cli/main.cpp)
# At each start the loader looks 45,000 symbols up in 130 libraries, in order. Naming first those
# that define most of them saves a third of that time.
target_link_options(lowtide PRIVATE LINKER:--no-as-needed)
target_link_libraries(lowtide PRIVATE
  stdc++ c Arrow::arrow_shared protobuf orc aws-cpp-sdk-core aws-cpp-sdk-s3 OpenSSL::Crypto
  ArrowCompute::arrow_compute_shared Parquet::parquet_shared lowtide_shared)
set_target_properties(lowtide PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;${CMAKE_INSTALL_RPATH}")
