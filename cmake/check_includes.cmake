# Fails if a file under FOLDER includes a header of a layer that is not in ALLOWED (a|b|c),
# or the AWS SDK from outside storage/ and catalog/.
file(GLOB_RECURSE sources ${FOLDER}/*.cpp ${FOLDER}/*.h)
foreach(source IN LISTS sources)
  file(STRINGS ${source} includes REGEX "^#include (\"|<aws/)")
  list(FILTER includes EXCLUDE REGEX "\"(${ALLOWED})/")
  if(FOLDER MATCHES "/(storage|catalog)$")
    list(FILTER includes EXCLUDE REGEX "<aws/")
  endif()
  if(includes)
    message(FATAL_ERROR "${source}: ${includes}: this layer may use only ${ALLOWED}")
  endif()
endforeach()
