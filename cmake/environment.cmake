# Finds the conda environment of environment.yml, activated or not, and takes its compiler.
# Include it before project().

if(Python_EXECUTABLE)
  # For a virtual environment, this is the environment that it was made from.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix, end='')"
    OUTPUT_VARIABLE python_prefix)
endif()
find_path(LOWTIDE_ENVIRONMENT include/aws/core/Aws.h
  PATHS ${python_prefix} ${CMAKE_PREFIX_PATH} $ENV{CONDA_PREFIX} NO_DEFAULT_PATH)
if(NOT EXISTS ${LOWTIDE_ENVIRONMENT}/bin/x86_64-conda-linux-gnu-g++)
  message(FATAL_ERROR "lowtide is built with the compiler and the libraries of its conda "
    "environment, and that is missing. In a clone of lowtide, run\n"
    "  micromamba create --yes --name lowtide --file environment.yml\n"
    "and use that environment's pip. Or run ./dev package there, for a wheel that needs no conda.")
endif()

if(NOT CMAKE_CXX_COMPILER)
  set(CMAKE_CXX_COMPILER ${LOWTIDE_ENVIRONMENT}/bin/x86_64-conda-linux-gnu-g++)
endif()
list(PREPEND CMAKE_PREFIX_PATH ${LOWTIDE_ENVIRONMENT})
set(CMAKE_INSTALL_RPATH ${LOWTIDE_ENVIRONMENT}/lib)
# Otherwise CMake pads the path with empty entries, which mean the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
