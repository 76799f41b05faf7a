# The extension module, and the component "python": a package with the library and the program in it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.SABIModule)

set(CMAKE_UNITY_BUILD OFF)
Python_add_library(_native MODULE USE_SABI 3.10 WITH_SOABI native.cpp)
target_compile_definitions(_native PRIVATE PY_SSIZE_T_CLEAN)
target_link_libraries(_native PRIVATE lowtide_shared)
target_include_directories(_native SYSTEM PRIVATE ${LOWTIDE_ENVIRONMENT}/include)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib;${CMAKE_INSTALL_RPATH}")
if(LOWTIDE_TESTS)
  set_target_properties(_native PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY lowtide DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
install(TARGETS _native LIBRARY DESTINATION lowtide ${component})
install(TARGETS lowtide_shared LIBRARY DESTINATION lowtide/lib ${component})
install(TARGETS lowtide RUNTIME DESTINATION lowtide/bin ${component})
