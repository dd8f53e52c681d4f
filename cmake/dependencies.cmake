# Libraries come from the system. A missing one stops the build with the name of its Debian package.

function(cx_require_library target header library package)
  find_path(${target}_INCLUDE ${header})
  find_library(${target}_LIBRARY ${library})
  if(NOT ${target}_INCLUDE OR NOT ${target}_LIBRARY)
    message(FATAL_ERROR "${header} or lib${library} is missing: install ${package}")
  endif()
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_INCLUDE})
  target_link_libraries(${target} INTERFACE ${${target}_LIBRARY})
endfunction()

find_package(Threads REQUIRED)
cx_require_library(SLEEF sleef.h sleef libsleef-dev)
cx_require_library(XXHASH xxhash.h xxhash libxxhash-dev)

add_library(cxla_dependencies INTERFACE)
target_link_libraries(cxla_dependencies INTERFACE SLEEF XXHASH Threads::Threads ${CMAKE_DL_LIBS} m)
# The same, as the linker names them, for programs that use the installed static library.
set(private_libraries sleef xxhash pthread ${CMAKE_DL_LIBS} m)

# These two libraries are opened on need, so only their headers take part in the build.
if(CXLA_OPENCL)
  find_path(OPENCL_INCLUDE CL/cl.h)
  find_path(CLBLAST_INCLUDE clblast_c.h)
  if(NOT OPENCL_INCLUDE OR NOT CLBLAST_INCLUDE)
    message(FATAL_ERROR "CL/cl.h or clblast_c.h is missing: install opencl-c-headers and libclblast-dev, or pass -DCXLA_OPENCL=OFF")
  endif()
  target_include_directories(cxla_dependencies SYSTEM INTERFACE ${OPENCL_INCLUDE} ${CLBLAST_INCLUDE})
endif()

if(CXLA_MPI)
  find_package(MPI COMPONENTS C QUIET)
  if(NOT MPI_C_FOUND)
    message(FATAL_ERROR "MPI is missing: install libopenmpi-dev, or pass -DCXLA_MPI=OFF")
  endif()
endif()
