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

lowtide_layer(report USES audit scan write)

lowtide_layer(cli USES report catalog)

set_source_files_properties(cli/parser.cpp PROPERTIES
  COMPILE_DEFINITIONS LOWTIDE_VERSION="${PROJECT_VERSION}")

add_library(lowtide::lowtide ALIAS lowtide_cli)
add_executable(lowtide cli/main.cpp)
target_link_libraries(lowtide PRIVATE lowtide::lowtide)
